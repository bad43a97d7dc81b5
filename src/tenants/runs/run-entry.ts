import type { ListedRun } from "../../api/run-search.ts";
import { clipEnd, textOf } from "../../api/text.ts";
import type { Wait } from "../../api/waits.ts";

const SHOWN_CHARACTERS = 2_000;
const SHOWN_FILES = 10;
const WAIT_CHARACTERS = 8_000;
const SEARCHED_CHARACTERS = 8_000;

/** What a session tells its tenant's index of one run. Outboxes store it. */
export interface RunEntry {
  /** The session's last `seq` when this was made, so that a late entry changes nothing. */
  version: number;
  /** JSON of an `EntryBody`: as text, its numbers stay exact between objects. */
  body: string;
  /** Beside the body, since the tenant chooses it, and the `draw`, when it admits the run. */
  agentVersion?: number;
  /** What `query` searches. */
  text: string;
  /**
   * How it got its agent's version. It is `PINNED` if the caller named one. If its session was
   * assigned at random, it is "<trial> <share> <live version>", with the share at that time. Runs
   * with the same draw differ only by chance and by their version, so they can be compared.
   */
  draw?: string;
  /** It used an endpoint that has no price. */
  unpriced?: boolean;
}

export type EntryBody = Omit<ListedRun, "agent_version">;

export const PINNED = "pinned";

/** The version of an entry that its session may never have stored, or may have outdated unheard. */
export const UNCONFIRMED = 0;

export function runEntry(
  { agent_version, ...run }: Omit<ListedRun, "clipped">,
  version: number,
): RunEntry {
  const answer = run.output === null ? "" : textOf(run.output);
  const waits = shortWaits(run.waiting_for);
  const listed: EntryBody = {
    ...run,
    input: clipEnd(run.input, SHOWN_CHARACTERS),
    output: answer.length > SHOWN_CHARACTERS ? clipEnd(answer, SHOWN_CHARACTERS) : run.output,
    error: run.error && { ...run.error, message: clipEnd(run.error.message, SHOWN_CHARACTERS) },
    files: run.files.slice(0, SHOWN_FILES),
    waiting_for: waits,
    open_waits: run.waiting_for.length > 0 ? countsOf(run.waiting_for) : undefined,
    reward: run.reward && { value: run.reward.value, score: run.reward.score },
    clipped:
      Math.max(run.input.length, answer.length, run.error?.message.length ?? 0) >
        SHOWN_CHARACTERS ||
      run.files.length > SHOWN_FILES ||
      run.waiting_for.some((wait, at) => wait !== waits[at]),
  };
  const texts = [
    run.input,
    answer,
    listed.error?.message ?? "",
    Object.values(run.metadata).join(" "),
  ];
  return {
    version,
    body: JSON.stringify(listed),
    agentVersion: agent_version ?? undefined,
    text: texts.map(bothEnds).join("\n"),
  };
}

function countsOf(waits: Wait[]): ListedRun["open_waits"] {
  const counts: ListedRun["open_waits"] = {};
  for (const { kind } of waits) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}

/** A wait is left out before it is cut, since nobody should approve half of a call. */
function shortWaits(waits: Wait[]): Wait[] {
  const kept: Wait[] = [];
  let characters = 0;
  for (const wait of waits) {
    const short = wait.kind === "reply" ? { ...wait, messages: [] } : wait;
    characters += JSON.stringify(short).length;
    if (characters > WAIT_CHARACTERS) break;
    kept.push(short);
  }
  return kept;
}

function bothEnds(text: string): string {
  const half = SEARCHED_CHARACTERS / 2;
  return text.length <= 2 * half ? text : `${text.slice(0, half)} ${text.slice(-half)}`;
}
