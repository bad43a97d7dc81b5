/** The most backtracking steps that one match may need. */
const STEPS = 100_000;
const PATTERN_CHARACTERS = 500;

/** An escape, a class, a group's start, a quantifier or one character. No part can backtrack. */
const TOKEN =
  /\\[pPu]\{[^}]*\}|\\u\w{4}|\\x\w{2}|\\c\w|\\.|\[(?:\\.|[^\]\\])*\]|\((?:\?(?:<?[=!]|:|<\w+>))?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gsu;
const SAMPLE_CHARACTERS = [
  ..."a1A0_-. /:@bcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ23456789",
];

export function tokenise(pattern: string): string[] | null {
  if (pattern.length > PATTERN_CHARACTERS) return null;
  try {
    new RegExp(pattern, "u");
  } catch {
    return null;
  }
  return pattern.match(TOKEN) ?? [];
}

export function repeats(token: string): { least: number; most: number } | null {
  if (token[0] === "*") return { least: 0, most: Number.POSITIVE_INFINITY };
  if (token[0] === "+") return { least: 1, most: Number.POSITIVE_INFINITY };
  if (token[0] === "?") return { least: 0, most: 1 };
  const [, least, comma, most] = /^\{(\d+)(,)?(\d+)?\}/.exec(token) ?? [];
  if (least === undefined) return null;
  return { least: Number(least), most: Number(comma ? (most ?? Number.POSITIVE_INFINITY) : least) };
}

/**
 * The length of the longest string that is safe to match against a third party's pattern, or null
 * if none is. A match cannot be interrupted, so its worst case is bounded beforehand: with no
 * repeated group, it is the product of the choices that each quantifier and `|` can make.
 */
export function safeLength(pattern: string): number | null {
  const tokens = tokenise(pattern);
  if (!tokens) return null;
  let choices = 1;
  let degree = isAnchored(tokens) ? 1 : 2;
  for (const [at, token] of tokens.entries()) {
    if (/^\\[1-9k]/.test(token)) return null;
    if (token === "|") choices *= 2;
    const range = repeats(token);
    if (!range) continue;
    if (tokens[at - 1] === ")" && range.most > 1) return null;
    if (range.most === Number.POSITIVE_INFINITY) degree++;
    else choices *= range.most - range.least + 1;
  }
  return choices > STEPS ? null : Math.floor((STEPS / choices) ** (1 / degree));
}

/** Whether a match is tried at the string's start only. */
function isAnchored(tokens: string[]): boolean {
  let depth = 0;
  for (const token of tokens) {
    if (token[0] === "(") depth++;
    else if (token === ")") depth--;
    else if (token === "|" && depth === 0) return false;
  }
  return tokens[0] === "^";
}

/** A short string that probably matches: the first of each alternative, the least of each repeat. */
export function sampleMatch(pattern: string): string {
  const tokens = (tokenise(pattern) ?? []).values();
  const sequence = (): string => {
    const pieces: string[] = [];
    let first: string | undefined;
    for (let token = tokens.next().value; token && token !== ")"; token = tokens.next().value) {
      const range = repeats(token);
      if (range) pieces.push(repeatWithin(pieces.pop() ?? "", range.least));
      else if (token === "|") first ??= pieces.join("");
      else if (/^\(\?<?[=!]/.test(token)) sequence();
      else pieces.push(token[0] === "(" ? sequence() : sampleCharacter(token));
    }
    return first ?? pieces.join("");
  };
  return sequence();
}

function repeatWithin(piece: string, times: number): string {
  return piece.repeat(Math.min(times, PATTERN_CHARACTERS)).slice(0, PATTERN_CHARACTERS);
}

function sampleCharacter(token: string): string {
  if (/^(?:[$^]|\\[bBk1-9])$/.test(token)) return "";
  if (!/^[\\[.]/.test(token)) return token;
  const atom = new RegExp(token, "u");
  return [...SAMPLE_CHARACTERS, ...token].find((character) => atom.test(character)) ?? "";
}
