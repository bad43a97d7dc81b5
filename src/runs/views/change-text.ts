import type { Change } from "../journal/keys.ts";

export const RECORD_CHARACTERS = 2_000;
/** Room for a few calls, however small the context is. */
const FEWEST_CHARACTERS = 500;

/** How a model is told of the past. A prompt version names its set, so these are never edited. */
export const PAST_WORDS = {
  outcomes: {
    made: "These calls had already taken effect",
    unknown: "These calls may have taken effect",
    denied: "The user denied these calls, so they were not made",
    unapproved: "These calls got no approval, so they were not made",
  } satisfies Record<Change["outcome"], string>,
  earlierCalls: (count: number) => `${count} earlier calls`,
  mention,
  earlierTasks: (calls: string) => calls && `During earlier tasks:\n${calls}`,
  thisTask: (calls: string) => calls && `So far during this task (do not repeat these):\n${calls}`,
  /** Stands in for the reply of a run that was cancelled or failed. */
  unfinished: "(I was stopped before I finished that task.)",
  leftOut: "(left out)",
};

export type PastWords = typeof PAST_WORDS;

/** A line for each outcome, in about `characters`. Empty if there is nothing to tell. */
export function changeText(
  words: PastWords,
  changes: Change[],
  characters = RECORD_CHARACTERS,
): string {
  const room = Math.max(FEWEST_CHARACTERS, characters);
  const short = abridged(changes, room);
  // Only calls to very many different tools can still be too long. The latest then stay.
  let left = room;
  const over = short.findLastIndex((change) => {
    left -= sizeOf(change);
    return left < 0;
  });
  const earlier = short.slice(0, Math.min(over + 1, short.length - 1));
  const listed = short.slice(earlier.length);
  const lines = Object.entries(words.outcomes).flatMap(([outcome, heading]) => {
    const has = (change: Change) => change.outcome === outcome;
    const unlisted = earlier.filter(has).reduce((sum, { skipped = 0 }) => sum + skipped + 1, 0);
    const calls = listed.filter(has).map(words.mention);
    if (unlisted > 0) calls.unshift(words.earlierCalls(unlisted));
    return calls.length > 0 ? `${heading}: ${calls.join(", ")}.` : [];
  });
  return lines.join("\n");
}

/**
 * Shortens a record to about `characters` of text. Each tool and outcome keeps its last call
 * whatever the room, then its first, then its latest, in turn with the others. So one charge is
 * not lost among a thousand notes, and it stays plain where each kind of call stopped.
 */
export function abridged(changes: Change[], characters: number): Change[] {
  const kindOf = ({ server, tool, outcome }: Change) => JSON.stringify([server, tool, outcome]);
  const ranked = [...Map.groupBy(changes, kindOf).values()].flatMap((calls) => {
    const turns = [...calls.slice(-1), ...calls.slice(0, 1), ...calls.toReversed()];
    return [...new Set(turns)].map((change, rank) => ({ change, rank, others: calls.length - 1 }));
  });
  const kept = new Set<Change>();
  let left = characters;
  for (const { change, rank, others } of ranked.sort((a, b) => a.rank - b.rank)) {
    // The last of a kind also pays for the count of those that are left out.
    left -= sizeOf(rank === 0 && others > 0 ? { ...change, skipped: changes.length } : change);
    if (left < 0 && rank > 0) break;
    kept.add(change);
  }
  const skipped = new Map<string, number>();
  return changes.flatMap((change) => {
    const before = (skipped.get(kindOf(change)) ?? 0) + (change.skipped ?? 0);
    skipped.set(kindOf(change), kept.has(change) ? 0 : before + 1);
    return kept.has(change) ? { ...change, arguments: undefined, skipped: before } : [];
  });
}

const sizeOf = (change: Change) => mention(change).length + ", ".length;

function mention({ server, tool, preview, reason, skipped }: Change): string {
  const gap = skipped ? `${skipped} more to ${server}/${tool}, then ` : "";
  const why = reason ? ` (the reason: ${JSON.stringify(reason)})` : "";
  return `${gap}${server}/${tool} ${preview}${why}`;
}

/** Whether a message tells of calls that were sent. A worker gets its record as part of its task. */
export function tellsOfCalls({ outcomes }: PastWords, text: string): boolean {
  return text.includes(outcomes.made) || text.includes(outcomes.unknown);
}
