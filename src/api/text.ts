/** Shortens text to at most `limit` characters by cutting its middle, and says so there. */
export function clipMiddle(text: string, limit: number, fullLength = text.length): string {
  if (fullLength <= limit) return text;
  const note = `\n[... clipped: ${fullLength} characters in all ...]\n`;
  const kept = Math.max(0, limit - note.length);
  const head = text.slice(0, Math.ceil(kept / 2));
  const tail = text.slice(text.length - Math.floor(kept / 2));
  return `${head}${note}${tail}`.toWellFormed();
}

/** Shortens text to at most `limit` characters by cutting its end. */
export function clipEnd(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).toWellFormed()}…`;
}

/** Joins the texts that are not empty, with a blank line between them. */
export function paragraphs(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/** A value as a model reads it: text as it is, anything else as JSON. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Characters that hide or reorder text are spelled out, so that what is read is what is sent. */
export function visible(text: string): string {
  const spell = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/\p{Cf}/gu, (hidden) => hidden.split("").map(spell).join(""));
}

/** Such as "312 bytes" or "4.2 MB". */
export function sizeText(bytes: number): string {
  if (bytes < 1024) return count(bytes, "byte");
  return bytes < 2 ** 20
    ? `${Math.round(bytes / 1024)} KB`
    : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

/** Such as "1 run" or "2 runs". */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}
