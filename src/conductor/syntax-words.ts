/** Why a plan's list cannot be read. A prompt version names its set, so these are never edited. */
export const SYNTAX_WORDS = {
  computed: "it is computed; write the whole list out",
  expected: (what: string, found: string | undefined) =>
    `expected ${what}, but found ${found ? `\`${found}\`` : "nothing"}`,
  value: "a whole number, a quoted string or a list",
  separator: (closer: string) => `"," or "${closer}"`,
  tooDeep: (most: number) => `brackets nest more than ${most} deep`,
  unclosed: (quote: string) =>
    `a string has no closing ${quote}${quote.length > 1 ? "" : " on its line"}`,
  fString: "an f-string cannot be filled in; write plain text",
  notInteger: (digits: string) => `${digits} is not a plain whole number`,
  badEscape: (written: string) => `the escape ${written} cannot be read; write a backslash as \\\\`,
};

export type SyntaxWords = typeof SYNTAX_WORDS;
