import { BatonError } from "../../api/errors.ts";
import { REPLAY_LIMITS } from "../../api/replays.ts";
import { Attempt } from "../effects/attempt.ts";
import { cell } from "../effects/cell.ts";
import type { EffectScope } from "../effects/effect-scope.ts";
import type { Effects } from "../effects/effects.ts";
import type { StoredEntry } from "../journal/journal.ts";
import { type CellKey, keyOf } from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";
import { agentOf } from "../journal/run-store.ts";
import type { VariableIndex } from "../journal/variables.ts";

/** The end of a turn's cell. That of a skill which was called as a native tool keeps no variables. */
const KEEPS_VARIABLES = /^(turn \d+ cell) finished$/;

interface Saved {
  bytes: Uint8Array;
  index: VariableIndex;
}

const refusal = (cause: string) =>
  new BatonError(
    "not_replayable",
    `The Python variables that the run began with cannot be rebuilt: ${cause}. Replay an earlier run of its session.`,
  );

/**
 * A session keeps only its latest variables. So a replay runs the cells of the earlier runs again,
 * as a recovery would: from their journals, with nothing sent and nothing stored but the outcome.
 */
export async function rebuildVariables(scope: EffectScope, effects: Effects): Promise<void> {
  const { attempt } = scope;
  const { journal, firstSeq, entries, settings } = attempt.record;
  const agent = agentOf(settings);
  if (agent?.kind !== "tools" || agent.calling !== "code") return;
  // They were saved before the run's first step.
  if (entries.some(({ key }) => key !== null)) return;
  const ends = journal
    .entriesOf(["cell.finished"], 1, firstSeq)
    .filter(({ key }) => KEEPS_VARIABLES.test(key ?? ""));
  if (ends.length > REPLAY_LIMITS.earlierCells) {
    throw refusal(`over ${REPLAY_LIMITS.earlierCells} cells came before it`);
  }
  let saved: Saved | undefined;
  for (const [run, own] of Map.groupBy(ends, (end) => end.run)) {
    // Every step of these cells is stored, so this attempt writes nothing.
    const record = effects.endedRun(run).record as RunRecord;
    const past = new Attempt(record, 0, { idle() {}, active() {} });
    attempt.signal.addEventListener("abort", () => past.stop());
    for (const end of own) {
      saved =
        (await attempt.work(() => runAgain({ ...scope, attempt: past }, end, saved))) ?? saved;
    }
  }
  if (saved) effects.variables.save(saved.bytes, saved.index);
}

async function runAgain(
  scope: EffectScope,
  end: StoredEntry<"cell.finished">,
  before: Saved | undefined,
): Promise<Saved | undefined> {
  const { record } = scope.attempt;
  const key: CellKey = keyOf(String(end.key).replace(KEEPS_VARIABLES, "$1"));
  const differs = () => refusal(`a cell of ${record.id} no longer does what it did`);
  const { result } = await cell(scope, { bytes: before?.bytes ?? null }, key, {
    words: { diverged: "", tooManyActions: "" },
    act: (action) => (record.find(action) ? Promise.resolve() : Promise.reject(differs())),
  });
  const { failed, output } = end.event;
  // The wording of an error may change between releases.
  const fails = result.status === "stopped" || result.failed;
  if (fails ? !failed : !output.includes(result.output)) throw differs();
  if (result.status !== "finished" || !result.saved) return undefined;
  const { bindings, skills } = record.get(key).detail;
  const { variables: bytes, summaries } = result.saved;
  return { bytes, index: { summaries, bindings, skills } };
}
