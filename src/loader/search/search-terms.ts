/** English words that carry grammar or politeness, and say nothing of a tool. */
const STOP_WORDS = new Set(
  `a about after also am an and any are as at be been before being both but by can could did do does
  each for from had has have he help her here him his how i if in into is it its just let like ll m
  may me might must my need no not of on or our please s shall she should so some such t than that
  the their them then there these they this those to us ve very want was we were what when where
  which while who whose why will with would you your`.split(/\s+/),
);

/** Scripts that are written without spaces between words. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}`;
const LETTER = String.raw`\p{L}\p{N}\p{M}`;
const RUN = new RegExp(`([[${LETTER}]&&[${UNSPACED}]]+)|[[${LETTER}]--[${UNSPACED}]]+`, "gv");
const CAMEL_HUMP = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LONGEST_TERM = 40;
const QUERY_CHARACTERS = 4_000;
const QUERY_TERMS = 64;

/**
 * The terms of a text, alike for what is indexed and what is asked. They hold only letters, marks
 * and digits, so none can be query syntax. FTS5 stems them afterwards.
 */
export function searchTerms(text: string): string[] {
  const terms: string[] = [];
  for (const [run, unspaced] of text.normalize("NFKC").matchAll(RUN)) {
    for (const term of unspaced ? characterPairs(run) : wordsOf(run)) {
      if (term.length <= LONGEST_TERM && !STOP_WORDS.has(term)) terms.push(term);
    }
  }
  return terms;
}

/** What is asked comes before or after any pasted material, so a long text keeps its two ends. */
export function boundQuery(query: string, characters = QUERY_CHARACTERS): string {
  if (query.length <= characters) return query;
  return `${query.slice(0, characters / 2)} ${query.slice(1 - characters / 2)}`;
}

/** A name as words: `getWeather_v2` is "get Weather v2". */
export function spellOut(name: string): string {
  return name
    .split(CAMEL_HUMP)
    .join(" ")
    .replace(/[^\p{L}\p{N}\p{M}]+/gu, " ")
    .trim();
}

export function queryTerms(query: string): string[] {
  const terms = [...new Set(searchTerms(boundQuery(query)))];
  return terms.toSpliced(QUERY_TERMS / 2, terms.length - QUERY_TERMS);
}

/** `GitHub` is also written `github`, so the whole is a term beside its parts. */
function wordsOf(run: string): string[] {
  const parts = run.split(CAMEL_HUMP);
  return (parts.length > 1 ? [...parts, run] : parts).map((word) => word.toLowerCase());
}

function characterPairs(run: string): string[] {
  const characters = [...run];
  if (characters.length === 1) return characters;
  return characters.slice(1).map((character, at) => characters[at] + character);
}

/** The everyday verbs and nouns for which a request and a tool's author pick different words. */
const SYNONYMS = [
  "create make generate add new",
  "write save store",
  "search find look query",
  "get fetch retrieve show read",
  "delete remove",
  "update edit modify change",
  "directory folder",
  "image picture photo",
].map((group) => group.split(" "));

/** Other words for the terms, without the terms themselves. */
export function synonymsOf(terms: string[]): string[] {
  return SYNONYMS.filter((group) => group.some((word) => terms.includes(word)))
    .flat()
    .filter((word) => !terms.includes(word));
}
