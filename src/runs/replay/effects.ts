import { BatonError } from "../../api/errors.ts";
import type { Answer } from "../../api/waits.ts";
import { calledEvent, requireReadOnly } from "../effects/call.ts";
import { delegate } from "../effects/delegate.ts";
import type { EffectScope } from "../effects/effect-scope.ts";
import type { Effects } from "../effects/effects.ts";
import { knownReadOnly } from "../effects/servers.ts";
import { answerEntry, type Question } from "../effects/wait.ts";
import { type CallAction, callIdentity, questionIdentity } from "../journal/actions.ts";
import type { Entry } from "../journal/journal.ts";
import {
  type ActionKey,
  type ActionResult,
  answerKey,
  approvalKey,
  type Call,
  callIdAt,
  intentKey,
  unrecordedKey,
  type WaitKey,
  waitIdAt,
} from "../journal/keys.ts";
import type { ReplaySettings } from "../journal/run-store.ts";
import { Tape } from "./tape.ts";
import { rebuildVariables } from "./variables.ts";

type ReplayScope = EffectScope & { tape: Tape; replay: ReplaySettings };

const NOT_RECORDED = (call: string) =>
  `The call to ${call} was not made: it is not available with these arguments.`;

/**
 * The effects of a replay. Those that would reach a tool, a person or a user's notes are answered
 * from the past run's journal instead. They store the entries that the real ones would have.
 */
export async function replayEffects(
  given: EffectScope,
  effects: Effects,
  replay: ReplaySettings,
): Promise<Effects> {
  const tape = new Tape(given, replay);
  const scope = { ...given, tape, replay };
  await rebuildVariables(scope, effects);
  return {
    ...effects,
    call: (key, decide) =>
      scope.attempt.compositeStep(key, async () => {
        const stopped = scope.attempt.record.find(unrecordedKey(key));
        if (stopped) throw stop(`${stopped.event.server}/${stopped.event.tool}`);
        const request = await scope.attempt.work(decide);
        return "event" in request ? request : call(scope, key, request);
      }),
    cell: async (key, request) => effects.cell(key, { ...request, like: await tape.cellAt(key) }),
    wait: (key, question) => ask(scope, key, question),
    delegate: (key, delegation) =>
      delegate(scope, key, { ...delegation, replay: () => tape.settingsForWorker() }),
    taskCall: () => Promise.reject(new Error("A replay has no setup and no grade.")),
    userNotes: {
      notesOf: async (user) =>
        (await effects.userNotes.notesOf(user)).filter(
          ({ created_at }) => Date.parse(created_at) <= replay.startedAt,
        ),
      changeNotes: async () => "done",
    },
  };
}

const stop = (what: string) =>
  new BatonError(
    "not_recorded",
    `The replay stopped at ${what}, since the past run has no result for it. Nothing was sent.`,
  );

async function call(scope: ReplayScope, key: ActionKey, request: Call) {
  const { attempt, tape, replay } = scope;
  const { tool, arguments: values, needsApproval } = request;
  const { readOnly } = attempt.record.settings;
  if (readOnly === true || (readOnly && !needsApproval)) await requireReadOnly(scope, tool);
  const next = await tape.open();
  const past = next(callIdentity(tool.server, tool.name, values));
  if (past && past.kind !== "question" && past.end) {
    // A candidate that does not ask would have sent what a person refused.
    const wasRefused = past.answer && past.answer.outcome !== "approved";
    if (needsApproval || !wasRefused) return repeat(scope, key, request, past.end, past.answer);
  }
  const name = `${tool.server}/${tool.name}`;
  const error = { code: "not_recorded", message: NOT_RECORDED(name) };
  const kind = knownReadOnly(tool) ? "read" : "change";
  const entry = {
    event: {
      type: "tool.rejected",
      server: tool.server,
      tool: tool.name,
      arguments: values,
      error,
    },
    detail: { error: error.message, unrecorded: { kind, needsApproval } },
  } as const;
  if (replay.keepGoing) return entry;
  // Not under `key`, or Python would get an error that it could catch.
  attempt.append(unrecordedKey(key), entry);
  throw stop(name);
}

/** Stores a whole call in one turn, so that no crash can come between its entries. */
function repeat(
  scope: ReplayScope,
  key: ActionKey,
  request: Call,
  { event, detail }: NonNullable<CallAction["end"]>,
  answer: Answer = { outcome: "approved" },
) {
  const { attempt, files } = scope;
  const { tool, arguments: values } = request;
  const named = {
    call_id: callIdAt(attempt.record.journal.lastSeq + 1),
    server: tool.server,
    tool: tool.name,
  };
  if (request.needsApproval) {
    const question = { kind: "approval", ...named, arguments: values } as const;
    answered(scope, approvalKey(key), question, answer, request);
  }
  if (event.type === "tool.returned") {
    attempt.append(intentKey(key), { event: calledEvent(named.call_id, request), detail: request });
  }
  const received = "files" in detail ? detail.files : undefined;
  const end: Entry<ActionResult> = {
    event: { ...event, ...named },
    detail,
    alongside: received && files.adopt(received).commit,
  };
  return attempt.append(key, end);
}

async function ask(scope: ReplayScope, key: WaitKey, question: Question): Promise<Answer> {
  const { record } = scope.attempt;
  if (question.kind !== "question")
    throw new Error(`A replay has no ${question.kind} to wait for.`);
  const marked = key as WaitKey<unknown>;
  if (!record.find(marked)) {
    const past = (await scope.tape.open())(questionIdentity(question.question));
    const answer = past?.answer ?? { outcome: "expired" };
    answered(scope, marked, question, answer, past?.answer ? undefined : "unrecorded");
  }
  const { event, detail } = record.get(marked);
  if (detail === "unrecorded" && !scope.replay.keepGoing) throw stop("a question to the user");
  return record.get(answerKey(event.wait.id)).event.answer;
}

/** Stores a wait together with its answer, so that nobody is asked. */
function answered<Detail>(
  { attempt }: ReplayScope,
  key: WaitKey<Detail>,
  question: Question,
  answer: Answer,
  detail: Detail,
): void {
  const id = waitIdAt(attempt.record.journal.lastSeq + 1);
  attempt.append(key, { event: { type: "wait.started", wait: { ...question, id } }, detail });
  attempt.append(answerKey(id), answerEntry(id, answer));
}
