export interface Named {
  name: string;
  alias: string;
}

/** Longer than any name in a catalog; what a model writes past it is not compared. */
const COMPARED_CHARACTERS = 300;
const LEAST_LIKENESS = 0.4;

/** A name without its case and separators: what a harmless slip leaves unchanged. */
export function fold(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[-_.\s]/g, "");
}

/** Servers, tools or parameters, found by whatever a model calls them. */
export class NameIndex<Entry extends Named> {
  readonly entries: Entry[];
  readonly #exact = new Map<string, Entry>();
  /** Null where two entries fold alike. Made at the first slip, since most names are exact. */
  #folded: Map<string, Entry | null> | undefined;

  constructor(entries: Entry[]) {
    this.entries = entries;
    for (const entry of entries) this.#exact.set(entry.name, entry).set(entry.alias, entry);
  }

  exact(spelling: string): Entry | undefined {
    return this.#exact.get(spelling);
  }

  /** Forgives case and separators where only one entry can be meant, and nothing else. */
  find(spelling: string): Entry | undefined {
    const exact = this.exact(spelling);
    if (exact) return exact;
    this.#folded ??= byFoldedName(this.entries);
    return this.#folded.get(fold(spelling)) ?? undefined;
  }

  /** For suggestions only: never act on it. */
  nearest(spelling: string, least = LEAST_LIKENESS): Entry | undefined {
    const wanted = letterPairs(spelling);
    let best: Entry | undefined;
    let bestLikeness = least;
    for (const entry of this.entries) {
      const likeness = dice(wanted, letterPairs(entry.name));
      if (likeness > bestLikeness) [best, bestLikeness] = [entry, likeness];
    }
    return best;
  }
}

function byFoldedName<Entry extends Named>(entries: Entry[]): Map<string, Entry | null> {
  const folded = new Map<string, Entry | null>();
  for (const entry of entries) {
    for (const key of [fold(entry.name), fold(entry.alias)]) {
      folded.set(key, folded.has(key) && folded.get(key) !== entry ? null : entry);
    }
  }
  return folded;
}

/** Pairs survive swapped words and missing ones, which an edit distance punishes. */
function letterPairs(name: string): Set<string> {
  const text = `^${fold(name.slice(0, COMPARED_CHARACTERS))}$`;
  return new Set(Array.from({ length: text.length - 1 }, (_, at) => text.slice(at, at + 2)));
}

function dice(left: Set<string>, right: Set<string>): number {
  return (2 * left.intersection(right).size) / (left.size + right.size);
}
