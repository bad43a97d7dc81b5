import type { Json } from "../../api/json.ts";
import { clipEnd } from "../../api/text.ts";
import type { StoredEntry } from "../../runs/journal/journal.ts";
import { tellsOfCalls } from "../../runs/views/change-text.ts";
import { changeAt } from "../../runs/views/changes.ts";
import { type AgentContext, withTurnsLeft } from "../context.ts";
import { Stuck } from "../escalation.ts";
import { OBJECTION_KEY } from "../keys.ts";
import { isDoubtful } from "./call-log.ts";
import { isIntention, isRefusal, unfoundedClaim } from "./claims.ts";
import { warningsOn } from "./results.ts";

const CLAIM_CHARACTERS = 200;

/**
 * Whether the answer ends the run. If not, the model is told why. These checks go by the look of
 * a text and can be wrong, so only one answer in a run is ever sent back. A second doubtful one is
 * accepted, unless a larger model can take over.
 */
export async function accept(context: AgentContext, turn: number, answer: Json): Promise<boolean> {
  const { effects } = context;
  const objected = effects.record.find(OBJECTION_KEY);
  if (objected?.detail.turn === turn) return false;
  if (context.larger && givesUp(context, answer)) throw new Stuck("no_tool", "It gave up.");
  const mayObject = !objected && turn < context.agent.max_turns;
  const objection = (mayObject || context.larger) && objectionTo(context, turn, answer);
  if (!objection) return true;
  if (!mayObject) throw new Stuck("doubtful_answer", objection);
  await effects.step(OBJECTION_KEY, () => ({
    event: { type: "prompt.extended", turn: turn + 1, objection },
    detail: { turn },
    conversation: { add: [{ role: "user", content: withTurnsLeft(context, turn, objection) }] },
  }));
  return false;
}

/** After a change, a person's denial of one, or a skill's finding, "I cannot" is a report and no surrender. */
function givesUp({ effects: { record }, calls }: AgentContext, answer: Json): boolean {
  if (typeof answer !== "string" || !isRefusal(answer)) return false;
  if (calls.skills.calls.some(({ result }) => result)) return false;
  return !record.entries.some((entry) => changeAt(record, entry));
}

function objectionTo(context: AgentContext, turn: number, answer: Json): string | undefined {
  const { prompts, effects, calls } = context;
  const { offered, loaded } = effects.conversation;
  if (!prompts.checks) return undefined;
  // An answer from `final_answer` was written before the results of its own cell came.
  const doubtful = calls.of(turn).filter(isDoubtful);
  const said = doubtful.length > 0 ? JSON.stringify(answer) : "";
  const unseen = doubtful.filter(({ preview }) => !said.includes(preview.slice(1, -1)));
  if (unseen.length > 0) return prompts.checks.answeredTooSoon(warningsOn(prompts.checks, unseen));
  const shown = offered.size + loaded.size + context.library.shown.length;
  if (shown === 0 || typeof answer !== "string") return undefined;
  // Told to act after a call that may have done the job, a model makes that call again.
  const hasActed = calls.of(turn - 1).some((one) => !one.suspect && !one.call().tool.readOnly);
  if (!hasActed && isIntention(answer)) return prompts.checks.onlyIntended;
  // The model may be reporting a call from the record, and must not be urged to make it again.
  const { messages, taskAt } = effects.conversation;
  const opening = messages.slice(Math.max(0, taskAt - 1), taskAt + 1);
  if (opening.some(({ content }) => tellsOfCalls(prompts.past, content))) return undefined;
  const { record } = effects;
  const isInDoubt = (entry: StoredEntry) => changeAt(record, entry)?.outcome === "unknown";
  const isFollowUp = taskAt > 0;
  const findings = calls.skills.calls.map(({ result }) => result?.value ?? null);
  const changedFiles = () =>
    record.entries.some((entry) => entry.type === "cell.finished" && entry.event.files);
  const changedNotes = () => calls.lastBuiltIn("remember") + calls.lastBuiltIn("forget") > 0;
  const claim = unfoundedClaim(
    { task: effects.input, isFollowUp, changedFiles, changedNotes },
    answer,
    () => calls.all(),
    findings,
  );
  if (!claim || record.entries.some(isInDoubt)) return undefined;
  return prompts.checks.unfoundedClaim(clipEnd(claim, CLAIM_CHARACTERS));
}
