import { boundQuery, searchTerms } from "../search/search-terms.ts";

// How near a task is to one that was solved before. The two are usually the same request with other
// values, so values are left out, and what counts is whether either says something that the other lacks.

/** From here, a task is taken to be of a skill's kind. */
export const CLOSE = 0.55;

const TEXT_CHARACTERS = 2_000;
/** Quotations, addresses and numbers. An apostrophe within a word ends no quotation. */
const VALUES =
  /(?<![\p{L}\p{N}])(?:'(?:[^']|'(?=\p{L})){1,1000}'(?![\p{L}\p{N}])|"[^"]{1,1000}"|“[^”]{1,1000}”|[\w.+-]{1,64}@[\w.-]+|\d[\d.:,/%-]*)/gu;
const MONTH =
  /^(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)$/;
const WEEKDAY = /^(?:mon|tues|wednes|thurs|fri|satur|sun)day$/;
/** A word that no entry has is most often a name. It weighs as if this share of them had it. */
const UNKNOWN_WORD_SHARE = 0.3;
/** Vectors tell subjects apart, but hardly two jobs on one subject, so words weigh more. */
const MEANING_WEIGHT = 0.25;

/** A task without the values that differ from one time to the next. */
export function outlineOf(task: string): string {
  const text = boundQuery(task, TEXT_CHARACTERS);
  const outline = text.replace(VALUES, " ").replace(/\s+/g, " ").trim();
  return searchTerms(outline).length > 0 ? outline : text;
}

export function wordsOf(outline: string): Set<string> {
  const stem = (word: string) => {
    if (MONTH.test(word)) return "month";
    if (WEEKDAY.test(word)) return "weekday";
    return word.length > 4 ? word.replace(/(?:ing|ed|es|e|s)$/, "") : word;
  };
  return new Set(searchTerms(outline).map(stem));
}

/**
 * For each entry, how near each of its outlines is to the task's, from 0 to 1. If every entry is of
 * a kind of its own, `distinct` lets the words that few of them share count for more.
 */
export function closenessByWords(task: string, entries: string[][], distinct: boolean): number[][] {
  const asked = wordsOf(task);
  const worded = entries.map((outlines) => outlines.map(wordsOf));
  const counts = worded.map((texts) => tally(texts.flatMap((words) => [...words])));
  const owners = tally(counts.flatMap((count) => [...count.keys()]));
  const weight = (word: string) =>
    distinct
      ? Math.log(1 + entries.length / (owners.get(word) ?? entries.length * UNKNOWN_WORD_SHARE))
      : 1;
  return worded.map((texts, at) => {
    const count = counts[at] as Map<string, number>;
    const explained = shareOf(asked, count, weight);
    // A word that all of an entry's texts have is of its kind, and one that few have is a value.
    const typical = (word: string) => weight(word) * (count.get(word) ?? 0);
    return texts.map((words) => Math.sqrt(explained * shareOf(words, asked, typical)));
  });
}

export function withMeaning(byWords: number, cosine: number): number {
  return (1 - MEANING_WEIGHT) * byWords + MEANING_WEIGHT * Math.max(0, cosine);
}

/** How much of the words' weight is in `other` too. */
function shareOf(
  words: Set<string>,
  other: { has(word: string): boolean },
  weight: (word: string) => number,
): number {
  let [shared, all] = [0, 0];
  for (const word of words) {
    all += weight(word);
    if (other.has(word)) shared += weight(word);
  }
  return all && shared / all;
}

function tally(words: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}
