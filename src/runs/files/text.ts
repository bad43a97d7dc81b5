import { Buffer, isUtf8 } from "node:buffer";
import { FILE_LIMITS } from "../../api/files.ts";
import { FILE_WORDS } from "./wording.ts";

export type Text = { text: string } | { error: string };

/** By their byte order marks. */
const UTF_16: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

export const isPdf = (start: Uint8Array): boolean =>
  Buffer.from(start.subarray(0, 5)).toString("latin1") === "%PDF-";

/** As Python's `open` reads it: see files.py. Undefined if the bytes are not text. */
export function decodeText(start: Uint8Array, whole: boolean): string | undefined {
  const mark = Buffer.from(start.subarray(0, 2)).toString("hex");
  const wide = UTF_16[mark];
  if (!wide && start.includes(0)) return undefined;
  // As a stream, if the bytes may end in the middle of a character.
  const text = new TextDecoder(wide).decode(start, { stream: !whole });
  if (wide || mark === "efbb" || isUtf8(start)) return text;
  const bad = text.length - text.replaceAll("\ufffd", "").length;
  const good = text.replace(/[\p{ASCII}\ufffd]+/gu, "").length;
  return bad === 0 || good > bad ? text : new TextDecoder("windows-1252").decode(start);
}

/** A PDF's text, with a form feed between its pages. It takes over the memory of `data`. */
export async function pdfText(data: Uint8Array): Promise<Text> {
  const { pdfBytes, pdfPages, pdfCharacters } = FILE_LIMITS;
  const words = FILE_WORDS.pdf;
  // PDF.js is large, so an isolate evaluates it only when it first needs it. unpdf's main entry
  // would add a megabyte of image decoders to the Worker.
  const { getDocument } = await import("unpdf/pdfjs");
  // Its warnings would put parts of the document in the log.
  const loading = getDocument({ data, verbosity: 0, useWasm: false, useSystemFonts: true });
  try {
    const pdf = await loading.promise;
    if (pdf.numPages > pdfPages) return { error: words.tooLarge(pdfBytes, pdfPages) };
    let text = "";
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      if (number > 1) text += "\n\f";
      for (const item of (await page.getTextContent()).items) {
        if ("str" in item) text += item.hasEOL ? `${item.str}\n` : item.str;
      }
      page.cleanup();
      if (text.length > pdfCharacters) return { error: words.tooMuchText(pdfCharacters) };
    }
    return /\S/.test(text) ? { text } : { error: words.noText };
  } catch (error) {
    return { error: Object(error).name === "PasswordException" ? words.locked : words.damaged };
  } finally {
    await loading.destroy();
  }
}
