import * as z from "zod";

const MB = 1024 * 1024;

/** docs/files.md states them. */
export const FILE_LIMITS = {
  bytes: 50 * MB,
  filesPerSession: 1_000,
  bytesPerSession: 1024 * MB,
  attachments: 100,
  /** Python holds what it writes in its own memory until the cell ends. */
  writtenPerCell: 16 * MB,
  pdfBytes: 20 * MB,
  pdfPages: 2_000,
  pdfCharacters: 4_000_000,
  /** The memory that its decoders take, in buffers that grow by doubling. */
  pdfInflatedPerPage: 32 * MB,
  pdfInflated: 256 * MB,
  pdfParsed: 64 * MB,
  /** Pages and forms, each time that one is drawn. */
  pdfForms: 20_000,
  pdfSeconds: 60,
  imagesPerRequest: 20,
  imageBytesPerRequest: 10 * MB,
} as const;

/** macOS spells "é" as two characters, and a model as one. A URL could not name a file of dots. */
export const FileName = z
  .string()
  .normalize("NFC")
  .regex(
    /^(?!\.{1,2}$)[^/\\\p{Cc}\p{Cs}\p{Zl}\p{Zp}]{1,255}$/u,
    "use 1 to 255 printable characters other than / and \\, since files have no folders",
  );

export const SessionFile = z.object({
  name: z.string(),
  size: z.int().describe("In bytes."),
  content_type: z.string().describe("As it was uploaded, or else as its name suggests."),
  run: z.string().nullable().describe("The run that wrote it. Null for an upload."),
  created_at: z.iso.datetime().describe("When it was last written."),
});
export type SessionFile = z.infer<typeof SessionFile>;

/**
 * One version of a file, whose bytes never change. The journal and its messages hold these in
 * place of bytes, so the shape is a stored format.
 */
export interface FileRef extends Pick<SessionFile, "name" | "size" | "content_type"> {
  id: string;
}
