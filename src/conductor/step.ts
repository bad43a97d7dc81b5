import { BatonError } from "../api/errors.ts";
import type { BodyOf } from "../api/events.ts";
import type { Json } from "../api/json.ts";
import { leastTokens } from "../models/clipping.ts";
import { estimateTokens } from "../models/tokens.ts";
import type { Asking } from "../runs/ask.ts";
import type { ChildOutcome } from "../runs/delegate.ts";
import { endpointOf } from "../runs/run-store.ts";
import { brief } from "./briefing.ts";
import { announce, type ConductorContext } from "./context.ts";
import { type Assignment, type FailedTry, isEndpointFault, nextAssignment } from "./faults.ts";
import { workerIn } from "./pool.ts";
import type { Done } from "./prompts.ts";

/** A step whose turn has come. */
export interface ReadyStep {
  place: { round: number; step: number };
  worker: number;
  subtask: string;
  seen: Done[];
  final: boolean;
}

export type FinishedStep = BodyOf<"step.finished">;

type TryOutcome = { output: Json } | { failed: FailedTry; next: Assignment | null };

/** What binds the whole run, so that no other worker is tried. */
const ENDS_THE_RUN = ["budget_exceeded", "run_limit_exceeded", "not_read_only"] as const;

const EMPTY_REPLY = {
  error: {
    code: "empty_reply",
    message: "The worker's reply was empty, or nothing but reasoning.",
  },
  acted: false,
};

const cutReply = (endpoint: string) => ({
  error: {
    code: "cut_reply",
    message: `The worker's reply was cut off at the length limit. Raise max_output_tokens on the endpoint "${endpoint}", or ask for a shorter answer.`,
  },
  acted: false,
});
const CUT_NOTE = "(This reply was cut off at the length limit.)";

/** Has a step done by its worker or, failing that, by another. */
export async function runStep(context: ConductorContext, step: ReadyStep): Promise<FinishedStep> {
  const key = `round ${step.place.round}, step ${step.place.step}`;
  const failures: FailedTry[] = [];
  for (let assignment: Assignment = { worker: step.worker }; ; ) {
    const { worker } = assignment;
    const outcome = await tryStep(
      context,
      `${key}, try ${failures.length}`,
      step,
      assignment,
      failures,
    );
    if ("failed" in outcome && outcome.next) {
      failures.push(outcome.failed);
      assignment = outcome.next;
      continue;
    }
    const result = "failed" in outcome ? { error: outcome.failed.error } : outcome;
    return announce(context, key, () => ({
      type: "step.finished",
      ...step.place,
      worker,
      ...result,
    }));
  }
}

async function tryStep(
  context: ConductorContext,
  key: string,
  step: ReadyStep,
  assignment: Assignment,
  before: FailedTry[],
): Promise<TryOutcome> {
  const { effects, pool } = context;
  // A failed request leaves no entry of its own, so a replay would send it again.
  const failedAlready = effects.attempt.recorded<TryOutcome>(`${key} failed`);
  if (failedAlready) return failedAlready;

  const { worker } = assignment;
  const started = await announce<"step.started">(context, `${key} briefed`, async () => {
    const who = workerIn(pool, worker);
    return {
      type: "step.started",
      ...step.place,
      worker,
      ...("model" in who ? { model: who.model } : { agent: who.agent }),
      final: step.final,
      messages: await brief(context, assignment, step),
    };
  });
  // With nobody else to ask, later steps may do without an empty reply.
  const hasStandIn =
    nextAssignment(context, before, { ...EMPTY_REPLY, worker, tokens: 0 }) !== null;
  const outcome = await work(context, key, started, { earlier: before.length, hasStandIn });
  if ("output" in outcome) return outcome;

  const { error } = outcome;
  const fatal = ENDS_THE_RUN.find((code) => code === error.code);
  if (fatal) throw new BatonError(fatal, error.message);
  return effects.once<TryOutcome>(`${key} failed`, async () => {
    const failed = { ...outcome, worker, tokens: estimateTokens(started.messages) };
    const next = nextAssignment(context, before, failed);
    return {
      event: {
        type: "step.failed",
        ...step.place,
        worker,
        error,
        next_worker: next?.worker ?? null,
      },
      detail: { failed, next },
    };
  });
}

async function work(
  { effects }: ConductorContext,
  key: string,
  { round, step, model = "", agent, final, messages }: BodyOf<"step.started">,
  { earlier, hasStandIn }: { earlier: number; hasStandIn: boolean },
): Promise<ChildOutcome> {
  const place = { round, step };
  if (agent) {
    return effects.delegate(key, { agent, place, input: () => messages[0]?.content ?? "" });
  }
  const { context_tokens } = endpointOf(effects.settings, model);
  if (!effects.attempt.record.find(key) && leastTokens(messages) > context_tokens) {
    const message = `The question does not fit the endpoint "${model}", which has context_tokens ${context_tokens}. Shorten the input, or raise context_tokens if the model has the room.`;
    return { error: { code: "context_overflow", message }, acted: false };
  }
  const asking: Asking<ChildOutcome> = {
    model: { endpoint: model },
    place,
    earlier,
    request: () => ({ messages }),
    interpret(reply) {
      const text = reply.text.trim();
      const cut = reply.finish === "length";
      if (text === "" && hasStandIn) return { decision: EMPTY_REPLY };
      // A part of a reply can be of use to a later step, but must never pass for the answer.
      if (final && (cut || text === "")) return { decision: cut ? cutReply(model) : EMPTY_REPLY };
      return { decision: { output: cut && text ? `${text}\n\n${CUT_NOTE}` : text } };
    },
  };
  try {
    return await effects.ask(key, asking);
  } catch (error) {
    if (!isEndpointFault(error)) throw error;
    return { error: { code: error.code, message: error.message }, acted: false };
  }
}
