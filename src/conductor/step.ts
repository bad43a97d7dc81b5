import { BatonError, errorBodyOf } from "../api/errors.ts";
import type { BodyOf } from "../api/events.ts";
import type { Json } from "../api/json.ts";
import { textOf } from "../api/text.ts";
import { agree } from "../models/answers/agreement.ts";
import { leastTokens } from "../models/clipping.ts";
import { estimateTokens } from "../models/tokens.ts";
import type { AskOptions } from "../runs/effects/ask.ts";
import { imageParts } from "../runs/files/images.ts";
import type { ChildKey, ChildOutcome } from "../runs/journal/keys.ts";
import type { RunView } from "../runs/journal/run-record.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import type { PastTask } from "../runs/views/history.ts";
import { brief } from "./briefing.ts";
import type { ConductorContext } from "./context.ts";
import { isEndpointFault, nextAssignment } from "./faults.ts";
import { type Assignment, type FailedTry, type Failure, stepKey, tryKeys } from "./keys.ts";
import { workerIn } from "./pool.ts";

/** A step whose turn has come. */
export interface ReadyStep {
  place: { round: number; step: number };
  worker: number;
  subtask: string;
  seen: PastTask[];
  final: boolean;
  /** Whether a later step asks if it agrees with others. Then no other worker may take it over. */
  compared: boolean;
}

export type FinishedStep = BodyOf<"step.finished">;

type TryOutcome = { output: Json } | Failure;

/** What binds the whole run, so that no other worker is tried. */
const ENDS_THE_RUN = [
  "budget_exceeded",
  "run_limit_exceeded",
  "not_read_only",
  "not_recorded",
  "not_replayable",
] as const;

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

/** Ends a step with the answer of `others`, if they agree on one. Otherwise it is still to do. */
export async function settleByAgreement(
  { effects, prompts }: ConductorContext,
  place: ReadyStep["place"],
  others: FinishedStep[],
): Promise<FinishedStep | undefined> {
  // What the journal shows was decided stands, even if a later version reads answers otherwise.
  if (effects.record.find(tryKeys(place, 0).briefed)) return undefined;
  const outputs = others.map(({ output = null }) => output);
  const isCut = outputs.some((output) => textOf(output).endsWith(prompts.cutNote));
  const [first] = others;
  const isAgreed = () => !isCut && !shareStandIn(effects.record, others) && agree(outputs);
  if (!first || !(effects.record.find(stepKey(place)) || isAgreed())) return undefined;
  const event: FinishedStep = {
    type: "step.finished",
    ...place,
    worker: first.worker,
    output: first.output,
    agreed: true,
  };
  return (await effects.step(stepKey(place), () => ({ event }))).event;
}

/** Whether fallbacks had one endpoint answer for two, which would only agree with itself. */
function shareStandIn({ entries }: RunView, steps: FinishedStep[]): boolean {
  const isOurs = ({ round, step }: { round?: number; step?: number }) =>
    steps.some((one) => one.round === round && one.step === step);
  const [asked, answered] = [new Set<string>(), new Set<string>()];
  for (const entry of entries) {
    if (entry.type === "step.started" && isOurs(entry.event) && entry.event.model)
      asked.add(entry.event.model);
    if (entry.type === "model.replied" && isOurs(entry.event) && entry.event.endpoint)
      answered.add(entry.event.endpoint);
  }
  return answered.size < asked.size;
}

/** Has a step done by its worker or, failing that, by another. */
export async function runStep(context: ConductorContext, step: ReadyStep): Promise<FinishedStep> {
  const failures: FailedTry[] = [];
  for (let assignment: Assignment = { worker: step.worker }; ; ) {
    const { worker } = assignment;
    const outcome = await tryStep(context, step, assignment, failures);
    if ("failed" in outcome && outcome.next) {
      failures.push(outcome.failed);
      assignment = outcome.next;
      continue;
    }
    const result = "failed" in outcome ? { error: outcome.failed.error } : outcome;
    const event = { type: "step.finished" as const, ...step.place, worker, ...result };
    return (await context.effects.step(stepKey(step.place), () => ({ event }))).event;
  }
}

async function tryStep(
  context: ConductorContext,
  step: ReadyStep,
  assignment: Assignment,
  before: FailedTry[],
): Promise<TryOutcome> {
  const { effects, pool } = context;
  const keys = tryKeys(step.place, before.length);
  // A request that failed has only this entry to show for it, and is not sent again.
  const failure = effects.record.find(keys.failed);
  if (failure) return failure.detail;

  const { worker } = assignment;
  const { event: started } = await effects.step(keys.briefed, async () => {
    const who = workerIn(pool, worker);
    return {
      event: {
        type: "step.started",
        ...step.place,
        worker,
        ...("model" in who ? { model: who.model } : { agent: who.agent }),
        final: step.final,
        messages: await brief(context, assignment, step),
      },
    };
  });
  // With nobody else to ask, later steps may do without an empty reply.
  const hasStandIn =
    nextAssignment(context, step, before, { ...EMPTY_REPLY, worker, tokens: 0 }) !== null;
  const outcome = await work(context, keys.outcome, started, {
    earlier: before.length,
    hasStandIn,
  });
  if ("output" in outcome) return outcome;

  const { error } = outcome;
  const fatal = ENDS_THE_RUN.find((code) => code === error.code);
  if (fatal) throw new BatonError(fatal, error.message);
  const { detail } = await effects.step(keys.failed, () => {
    const failed = { ...outcome, worker, tokens: estimateTokens(started.messages) };
    const next = nextAssignment(context, step, before, failed);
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
  return detail;
}

async function work(
  { effects, prompts }: ConductorContext,
  key: ChildKey,
  { round, step, model = "", agent, final, messages }: BodyOf<"step.started">,
  { earlier, hasStandIn }: { earlier: number; hasStandIn: boolean },
): Promise<ChildOutcome> {
  const place = { round, step };
  if (agent) {
    return effects.delegate(key, { agent, place, input: () => messages[0]?.content ?? "" });
  }

  const asking: AskOptions<ChildOutcome> = {
    model: { endpoint: model },
    place,
    earlier,
    request() {
      const { context_tokens } = endpointOf(effects.settings, model);
      const images = imageParts(effects.files.forWorkers());
      const shown = messages.map((one, at) =>
        at < messages.length - 1 ? one : { ...one, ...images },
      );
      if (leastTokens(messages) <= context_tokens) return { messages: shown };
      const message = `The question does not fit the endpoint "${model}", which has context_tokens ${context_tokens}. Shorten the input, or raise context_tokens if the model has the room.`;
      throw new BatonError("context_overflow", message);
    },
    interpret(reply) {
      const text = reply.text.trim();
      const cut = reply.finish === "length";
      if (text === "" && hasStandIn) return { decision: EMPTY_REPLY };
      // A part of a reply can be of use to a later step, but must never pass for the answer.
      if (final && (cut || text === "")) return { decision: cut ? cutReply(model) : EMPTY_REPLY };
      return { decision: { output: cut && text ? `${text}\n\n${prompts.cutNote}` : text } };
    },
  };
  try {
    return (await effects.ask(key, asking)).detail;
  } catch (error) {
    if (!isEndpointFault(error)) throw error;
    return { error: errorBodyOf(error), acted: false };
  }
}
