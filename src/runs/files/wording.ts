import type { FileRef } from "../../api/files.ts";
import { sizeText } from "../../api/text.ts";

const LISTED = 30;

/** `start` is the first few lines of one that is text. */
export type DescribedFile = FileRef & { start?: string };

/** A name is quoted, so that it cannot pass for Baton's words, and can be copied into code. */
const named = ({ name, size }: FileRef) => `${JSON.stringify(name)} (${sizeText(size)})`;

function list(files: DescribedFile[]): string {
  const lines = files
    .slice(0, LISTED)
    .map(
      (file) =>
        `- ${named(file)}${file.start ? `, which begins ${JSON.stringify(file.start)}` : ""}`,
    );
  if (files.length > LISTED) lines.push(`- and ${files.length - LISTED} more`);
  return lines.join("\n");
}

const section = (title: string, files: DescribedFile[]) =>
  files.length > 0 ? [`${title}\n${list(files)}`] : [];

/** What models are told of files, at every prompt version. A session with none gets none of it. */
export const FILE_WORDS = {
  /** What takes the place of each sentence of a system prompt that says that there are none. */
  rules: Object.entries({
    "There is no open(), no network and no packages: use a tool for every file.":
      "There is no network and no packages. open(name) reads and writes the user's files that a task lists. Use a tool for any other file.",
    "Files, the network and all data are reached only through tools.":
      "open(name) reads and writes the user's files that a task lists. All other data, and the network, are reached only through tools.",
    "Python here has no files and no network: all data":
      "open(name) reads and writes the user's files that a task lists. Python here has no network: all other data",
  }),
  listing: (attached: DescribedFile[], others: FileRef[]) =>
    [
      ...section("Attached files:", attached),
      ...section(attached.length > 0 ? "The user's other files:" : "The user's files:", others),
    ].join("\n"),
  inMessage: (name: string) => `[attached: ${JSON.stringify(name)}]`,
  inPython: (hasPdf: boolean) =>
    `Read them in Python with open(name).${hasPdf ? " For a PDF, open(name).read() gives its text." : ""} A file that you write is given to the user.`,
  inCalls:
    'Read one with read_user_file. To pass one to a tool, give "file-text:NAME" or "file-base64:NAME" as the argument.',
  readFile: "Gives the text of one of the user's files or PDFs, from the character `start` on.",
  readOn: (next: number) => `[There is more. Call read_user_file with start=${next}.]`,
  contents: (name: string, text: string) => `The text of ${JSON.stringify(name)}:\n${text}`,
  cutShort: "[The rest of the file is left out.]",
  written: (files: FileRef[]) => `Saved for the user:\n${list(files)}`,
  notSaved: (cause: string) => `No file was saved. ${cause}`,
  noSuchFile: (name: string) => `There is no file ${JSON.stringify(name)}.`,
  notText: (name: string) => `${JSON.stringify(name)} is not text.`,
  tooLargeToPass: (name: string, most: number) =>
    `${JSON.stringify(name)} is over ${sizeText(most)}, which is the most that can be passed to a tool.`,
  gone: "The file has been deleted",
  pdf: {
    tooLarge: (bytes: number, pages: number) =>
      `The text of a PDF can be read only up to ${sizeText(bytes)} and ${pages} pages`,
    tooMuchText: (most: number) => `The PDF has over ${most} characters of text`,
    tooComplex: "The PDF takes too much memory or time, so its text cannot be read",
    locked: "The PDF needs a password, so its text cannot be read",
    damaged: "The PDF is damaged, so its text cannot be read",
    noText: "The PDF has no text. It may be a scan, which cannot be read",
  },
  imagesOfTools: "The images that those calls returned:",
  imageNotShown: (name: string, why: keyof typeof WHY_NOT_SHOWN) =>
    `[The image ${JSON.stringify(name)} is not shown, since ${WHY_NOT_SHOWN[why]}. Do not guess what it shows. If the task needs it, say that you could not see it.]`,
};

const WHY_NOT_SHOWN = {
  model: "this model cannot take it",
  size: "it is too large, or there are too many",
  format: "it is not a PNG, JPEG, GIF or WebP file",
  gone: "it has been replaced or deleted",
};

export type FileWords = typeof FILE_WORDS;
export type WhyNotShown = keyof typeof WHY_NOT_SHOWN;
