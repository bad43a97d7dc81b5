// What the command line and the console word alike. The package does not export it.

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Characters that hide or reorder text are spelled out, so that what is read is what is sent. */
export function visible(text: string): string {
  const spell = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/\p{Cf}/gu, (hidden) => hidden.split("").map(spell).join(""));
}
