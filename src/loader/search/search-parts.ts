import { boundQuery, searchTerms } from "./search-terms.ts";

/** Each part costs one pass over the index. */
export const MAX_FRAGMENTS = 16;
export const MAX_FILES = 3;

/** A full stop after a title or an initial, as in "Dr. J. Smith", ends nothing. */
const SENTENCE_END =
  /\n+|(?<=[.?!]["')]?)(?<!\b(?:[DM]rs?|Ms|St|\p{Lu})\.)\s+(?!\p{Ll})|;\s+|(?<=[。？！；])/u;
const CLAUSE_END = /,\s+(?:and\s+|then\s+)*|\s+(?:and\s+|then\s+|as well as\s+)+|，/iu;
/** A shorter piece is an item of an enumeration, or a word such as "Finally". */
const CLAUSE_TERMS = 2;

const ADDRESS = /\b(?:https?:\/\/(?:www\.)?|www\.)([\w-]+(?:\.[\w-]+)*)(?:\S*[\w/])?/g;
const FILE = /(?<![\w/\\])(?:~|\.{1,2}|[A-Z]:)?(?:[/\\][^\s/\\]+){1,20}\.([a-z][a-z\d]{0,4})\b/gi;
const DIRECTORY = /(?<![\w/])(?:~|\.{1,2})?(?:\/[\w.-]*\w){2,}\/?/g;
const FILE_KIND = /\ba \w+ file\b/g;
const WRITING = /\b(?:sav|writ|stor|export|creat|generat|mak|giv|put)/i;

export interface Part {
  text: string;
  /** A sentence or a clause, which is read in the light of the whole query. */
  fragment: boolean;
}

/** What to search for: the whole query first, then its clauses, then the files that it names. */
export function partsOf(query: string): Part[] {
  const whole = withoutValues(boundQuery(query)).trim();
  if (!whole) return [];
  const sentences = whole.split(SENTENCE_END).filter((text) => searchTerms(text).length > 0);
  const clauses = sentences.flatMap(clausesOf);
  const pieces = [...new Set(clauses.length > MAX_FRAGMENTS ? sentences : clauses)];
  // As in `boundQuery`, what is asked comes before or after any pasted material.
  const fragments = pieces.toSpliced(MAX_FRAGMENTS / 2, pieces.length - MAX_FRAGMENTS);
  const files = [...new Set(sentences.flatMap(fileRequestsOf))].slice(0, MAX_FILES);
  return [
    { text: whole, fragment: false },
    ...(fragments.length > 1 ? fragments : []).map((text) => ({ text, fragment: true })),
    ...files.filter((text) => text !== whole).map((text) => ({ text, fragment: false })),
  ];
}

/** To name a file is to ask that it be read or written, whatever the rest of the task is about. */
function fileRequestsOf(sentence: string): string[] {
  return [...sentence.matchAll(FILE_KIND)].map(
    ({ 0: file, index }) => `${WRITING.test(sentence.slice(0, index)) ? "write" : "read"} ${file}`,
  );
}

/**
 * An address or a path is a value for a call. Its words, such as `home` or `www`, say nothing of
 * the tool, but its kind does.
 */
function withoutValues(text: string): string {
  return text
    .replace(ADDRESS, "the $1 web page URL")
    .replace(FILE, "a $1 file")
    .replace(DIRECTORY, "a directory");
}

function clausesOf(sentence: string): string[] {
  const clauses: string[] = [];
  for (const piece of sentence.split(CLAUSE_END)) {
    const last = clauses.at(-1);
    if (last !== undefined && [last, piece].some(isShort))
      clauses[clauses.length - 1] = `${last}, ${piece}`;
    else clauses.push(piece);
  }
  return clauses;
}

function isShort(text: string): boolean {
  return searchTerms(text).filter((term) => !/^\d/.test(term)).length < CLAUSE_TERMS;
}
