import { Buffer, isUtf8 } from "node:buffer";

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
