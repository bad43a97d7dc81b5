import type { FileRef } from "../../api/files.ts";
import { clipEnd, paragraphs } from "../../api/text.ts";
import type { Message } from "../../models/chat.ts";
import { isImage } from "../../runs/files/images.ts";
import type { DescribedFile } from "../../runs/files/wording.ts";
import type { AgentContext } from "../context.ts";

/** With a CSV file's header in view, a small model need not guess at its columns. */
const PREVIEW = { files: 5, lines: 3, characters: 300 };

const isPdf = ({ content_type }: FileRef) => content_type === "application/pdf";

/** What a task is told of the session's files. Nothing, if it has none. */
export async function noteOnFiles(context: AgentContext): Promise<string> {
  const { effects, mode, prompts } = context;
  const all = effects.files.list();
  if (all.length === 0) return "";
  const names = new Set(effects.files.attached.map(({ name }) => name));
  const attached = await Promise.all(
    all
      .filter(({ name }) => names.has(name))
      .map((file, at) => (at < PREVIEW.files ? withStart(context, file) : file)),
  );
  const others = all.filter(({ name }) => !names.has(name));
  const how =
    mode.calling === "code" ? prompts.files.inPython(all.some(isPdf)) : prompts.files.inCalls;
  const onlyImages = all.every(isImage);
  return paragraphs(prompts.files.listing(attached, others), onlyImages ? undefined : how);
}

async function withStart({ effects }: AgentContext, file: FileRef): Promise<DescribedFile> {
  if (isPdf(file) || isImage(file)) return file;
  const read = await effects.files.text(file, PREVIEW.characters);
  if ("error" in read) return file;
  const lines = read.text.split(/\r\n?|\n/, PREVIEW.lines).join("\n");
  return { ...file, start: clipEnd(lines, PREVIEW.characters) };
}

/** A system prompt for a session that has files. */
export function allowingFiles({ prompts }: AgentContext, [first, ...rest]: Message[]): Message[] {
  if (!first) return [];
  const content = prompts.files.rules.reduce(
    (text, [without, within]) => text.replace(without, within),
    first.content,
  );
  return [{ ...first, content }, ...rest];
}
