import type { ErrorCode } from "../../api/errors.ts";
import { canonical } from "../../api/exact-json.ts";
import {
  type Difference,
  REPLAY_LIMITS,
  type Replay,
  type ReplayChanges,
  type ReplayedCall,
  type ReplayVerdict,
} from "../../api/replays.ts";
import { hasEnded } from "../../api/runs.ts";
import { clipEnd } from "../../api/text.ts";
import type { Action, CallAction, Recording } from "../journal/actions.ts";
import { Cursor, type MisplacedRead } from "./cursor.ts";
import { type Download, differenceInFiles } from "./written-files.ts";

const SHOWN_CHARACTERS = 200;

const VERDICTS: Record<Difference["kind"], ReplayVerdict> = {
  change: "different",
  approval: "different",
  order: "different",
  outcome: "different",
  answer: "other_answer",
  // What the candidate would have done with a real result is not known.
  read: "inconclusive",
  question: "inconclusive",
  no_result: "inconclusive",
  interrupted: "inconclusive",
};

/** These end a run whatever its agent is like. */
const INTERRUPTIONS: string[] = [
  "cancelled",
  ...([
    "budget_exceeded",
    "endpoint_rejected",
    "endpoint_unavailable",
    "internal",
    "not_configured",
    "not_found",
    "not_recorded",
    "not_replayable",
    "rate_limited",
    "too_many_attempts",
  ] satisfies ErrorCode[]),
];

const isChange = (action: Action): action is CallAction => action.kind === "change";

/** Compares what a candidate did with what the past run did. */
export async function reportOf(
  original: Recording,
  candidate: Recording,
  download: Download,
): Promise<Replay> {
  const ended = hasEnded(candidate.run.status);
  const pairing = new Pairing(ended ? original.actions : [], candidate.actions);
  const wasStopped = INTERRUPTIONS.includes(candidate.cause ?? "");
  const misplaced = new Cursor(original.actions).firstMisplaced(candidate.actions);
  const difference = ended
    ? (differenceInDeeds(pairing, original, candidate, wasStopped) ??
      (misplaced && differenceOf(misplaced)) ??
      differenceInOutput(original, candidate) ??
      (await differenceInFiles(original, candidate, download)))
    : undefined;
  return {
    id: candidate.run.session,
    verdict: ended ? (difference ? VERDICTS[difference.kind] : "same") : null,
    first_difference: difference ?? null,
    changes: changesOf(pairing, wasStopped),
    original: original.run,
    candidate: candidate.run,
    warnings: warningsOf(original, candidate, misplaced),
  };
}

/** Gives each of the candidate's actions its counterpart in the past run, if it has one. */
class Pairing {
  readonly same = new Map<Action, Action>();
  /** Changes by the same tool. */
  readonly similar = new Map<CallAction, CallAction>();
  readonly extra: CallAction[] = [];
  readonly missing: CallAction[];
  readonly positions: Map<Action, number>;

  constructor(past: Action[], actions: Action[]) {
    this.positions = new Map(past.map((action, at) => [action, at]));
    const identical = Map.groupBy(past.toReversed(), ({ identity }) => identity);
    // Those that were served come first, since they have used up their counterparts.
    for (const action of actions.toSorted((a, b) => Number(a.unrecorded) - Number(b.unrecorded))) {
      const counterpart = identical.get(action.identity)?.pop();
      if (counterpart) this.same.set(action, counterpart);
    }
    const paired = new Set(this.same.values());
    const left = past.filter(isChange).filter((change) => !paired.has(change));
    const toolOf = ({ server, tool }: CallAction) => `${server}/${tool}`;
    const byTool = Map.groupBy(left.toReversed(), toolOf);
    for (const change of actions.filter(isChange).filter((one) => !this.same.has(one))) {
      const counterpart = byTool.get(toolOf(change))?.pop();
      if (counterpart) {
        this.similar.set(change, counterpart);
        paired.add(counterpart);
      } else this.extra.push(change);
    }
    this.missing = left.filter((change) => !paired.has(change));
  }
}

function differenceInDeeds(
  pairing: Pairing,
  { run: before }: Recording,
  { run, actions }: Recording,
  wasStopped: boolean,
): Difference | undefined {
  const inActions = firstInActions(pairing, actions);
  if (inActions) return inActions;
  if (wasStopped) {
    return { kind: "interrupted", message: `It could not finish. ${run.error?.message}` };
  }
  const [missing] = pairing.missing;
  if (run.error?.code !== before.error?.code) {
    const ending = ({ error }: typeof run) => (error ? `failed with ${error.code}` : "completed");
    const message = `It ${ending(run)}, and the past run ${ending(before)}.`;
    // A run that failed lacks changes for that reason.
    if (run.error || !missing) return { kind: "outcome", message };
  }
  if (missing) {
    const message = `It did not call ${shown(missing)}.`;
    return { kind: "change", message, original: viewOf(missing) };
  }
  return undefined;
}

function differenceOf({ read, change, when }: MisplacedRead): Difference {
  const then = when === "before" ? "after" : "before";
  const message = `It read ${shown(read)} ${when} ${shown(change)}, and got the result from ${then} it.`;
  return { kind: "read", message, candidate: viewOf(read) };
}

function differenceInOutput(
  { run: before }: Recording,
  { run }: Recording,
): Difference | undefined {
  if (canonical([run.output, run.error]) === canonical([before.output, before.error])) return;
  return { kind: "answer", message: "It made the same changes, and gave another answer." };
}

function firstInActions(pairing: Pairing, actions: Action[]): Difference | undefined {
  const position = (action: Action) => pairing.positions.get(action) ?? 0;
  /** Of the changes that the candidate has made so far, the one that the past run made last. */
  let latest: CallAction | undefined;
  for (const action of actions) {
    const past = pairing.same.get(action);
    if (action.kind === "question") {
      if (past && !action.unrecorded) continue;
      const asked = JSON.stringify(clipEnd(action.question, SHOWN_CHARACTERS));
      return { kind: "question", message: `It asked ${asked}, to which no answer is recorded.` };
    }
    if (!past || past.kind === "question") return unpaired(action, pairing.similar.get(action));
    const both = { original: viewOf(past), candidate: viewOf(action) };
    if (action.needsApproval !== past.needsApproval) {
      const how = action.needsApproval ? "asked for approval of" : "asked for no approval of";
      return {
        kind: "approval",
        message: `Unlike the past run, it ${how} ${shown(action)}.`,
        ...both,
      };
    }
    // Its counterpart was passed over, since a change had outdated it.
    if (action.unrecorded && past.kind === "read" && past.end) return unpaired(action, undefined);
    if (action.unrecorded) {
      const message = `It called ${shown(action)}, as the past run did, which ended before a result came.`;
      return { kind: "no_result", message, ...both };
    }
    if (past.kind !== "change") continue;
    // Changes that were under way together have no order.
    if (!latest || position(past) > position(latest)) latest = past;
    else if (past.to <= latest.from) {
      const message = `It called ${shown(action)} after ${shown(latest)}, and the past run before it.`;
      return { kind: "order", message, ...both };
    }
  }
  return undefined;
}

function unpaired(call: CallAction, similar: CallAction | undefined): Difference {
  const candidate = viewOf(call);
  if (call.kind === "read") {
    const message = `It would have read ${shown(call)}, for which no result is recorded.`;
    return { kind: "read", message, candidate };
  }
  const message = similar
    ? `It would have called ${shown(call)}, in place of ${argumentsOf(similar)}.`
    : `It would also have called ${shown(call)}.`;
  return { kind: "change", message, original: similar && viewOf(similar), candidate };
}

function changesOf({ missing, extra, similar }: Pairing, wasStopped: boolean): ReplayChanges {
  const most = REPLAY_LIMITS.listedChanges;
  const lacking = missing.slice(0, most).map(viewOf);
  return {
    missing: wasStopped ? [] : lacking,
    extra: extra.slice(0, most).map(viewOf),
    other_arguments: [...similar]
      .slice(0, most)
      .map(([candidate, past]) => ({ original: viewOf(past), candidate: viewOf(candidate) })),
    not_reached: wasStopped ? lacking : [],
    clipped: Math.max(missing.length, extra.length, similar.size) > most,
  };
}

function warningsOf(
  original: Recording,
  candidate: Recording,
  misplaced?: MisplacedRead,
): string[] {
  return [
    misplaced && differenceOf(misplaced).message,
    original.catalogVersion !== candidate.catalogVersion &&
      "Servers or tools have changed since the past run. The candidate saw today's.",
    candidate.hasNotes && "The candidate saw none of the user's notes that were deleted since.",
    candidate.replay?.keepGoing &&
      candidate.actions.some(({ unrecorded }) => unrecorded) &&
      "It got an error in place of a result that was not recorded. With a real one, it might have gone on otherwise.",
  ].filter((warning) => typeof warning === "string");
}

function viewOf({ server, tool, arguments: values, end }: CallAction): ReplayedCall {
  return {
    server,
    tool,
    arguments: values,
    error: end ? end.event.error?.code : "outcome_unknown",
  };
}

const argumentsOf = (call: CallAction) => clipEnd(JSON.stringify(call.arguments), SHOWN_CHARACTERS);
const shown = (call: CallAction) => `${call.server}/${call.tool} ${argumentsOf(call)}`;
