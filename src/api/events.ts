import * as z from "zod";
import { ErrorBody } from "./errors.ts";
import { event, Place } from "./event-type.ts";
import { Reward } from "./grades.ts";
import { Json, JsonObject } from "./json.ts";
import { Usage } from "./usage.ts";
import { Answer, AnsweredBy, Wait } from "./waits.ts";
import { WORKFLOW_EVENTS } from "./workflow-events.ts";

const text = z.string();
const names = { server: text, tool: text };
const call = { call_id: text, ...names };
/** Set when nothing asked for the load: the model simply used the server or tool. */
const on_use = z.boolean().optional();
/** `reward` is there if the run had a grade. */
const ending = { usage: Usage, reward: Reward.optional() };

export const EventBody = z.discriminatedUnion("type", [
  event("run.queued", { agent: text, input: text }),
  event("run.started", {}),
  /** `waiting_for` has the waits that are new since the last such event, and a few older ones. */
  event("run.waiting", { waiting_for: z.array(Wait), usage: Usage }),
  event("run.resumed", {}),
  /** Its outcome is decided, and it is stopping the workers that are still under way. */
  event("run.stopping", {}),
  event("run.completed", { output: Json, ...ending }),
  event("run.failed", { error: ErrorBody, ...ending }),
  event("run.cancelled", { error: ErrorBody, ...ending }),

  /** With `objection`, an answer was sent back to the model, which is told just this. */
  event("prompt.extended", { turn: z.int(), objection: text.optional() }),
  event("context.compacted", { tokens_before: z.int(), tokens_after: z.int() }),
  event("model.replied", {
    ...Place.shape,
    text,
    reasoning: text.optional(),
    finish_reason: text,
    attempt: z.int(),
    /** Absent when the caller is the policy. */
    endpoint: text.optional(),
    usage: Usage,
  }),
  /** What it wrote is in the run's reward. */
  event("judge.replied", { endpoint: text, usage: Usage }),
  /** A request to a model that gave no reply to use. `usage` is an estimate of what it spent. */
  event("model.abandoned", {
    ...Place.shape,
    endpoint: text,
    judge: z.literal(true).optional(),
    cause: z.enum(["failure", "stop", "crash"]),
    usage: Usage,
  }),

  event("tools.searched", {
    query: text,
    matches: z.array(z.object({ server: text, tool: text })),
  }),
  event("server.loaded", { server: text, on_use }),
  event("tools.loaded", { server: text, tools: z.array(text), on_use }),
  event("cell.started", { turn: z.int(), code: text }),
  event("cell.finished", { turn: z.int(), output: text, failed: z.boolean() }),
  event("tool.called", { ...call, preview: text }),
  event("tool.returned", { ...call, preview: text.optional(), error: ErrorBody.optional() }),
  /** The server put questions to the user, and then got their answers. */
  event("tool.paused", call),
  event("tool.resumed", call),
  /** A load or call that was never sent: a wrong name or argument, a denial, a limit. */
  event("tool.rejected", {
    server: text.optional(),
    tool: text.optional(),
    error: ErrorBody,
    /** Of a call whose approval was denied or expired. */
    call_id: text.optional(),
    arguments: JsonObject.optional(),
  }),

  /** Baton's own calls for a task. Their arguments and results could give its answer away. */
  event("setup.called", names),
  event("setup.returned", { ...names, error: ErrorBody.optional() }),
  event("verify.called", names),
  event("verify.returned", { ...names, error: ErrorBody.optional() }),

  event("wait.started", { wait: Wait }),
  event("wait.ended", { id: text, answer: Answer, by: AnsweredBy.optional() }),

  event("child.started", { ...Place.shape, child: text, agent: text }),
  /** `usage` is the child's total so far. */
  event("child.progressed", { child: text, usage: Usage }),
  event("child.finished", { child: text, usage: Usage, error: ErrorBody.optional() }),
  ...WORKFLOW_EVENTS,
]);
export type EventBody = z.infer<typeof EventBody>;
export type EventType = EventBody["type"];
export type BodyOf<Type extends EventType> = Extract<EventBody, { type: Type }>;

export type Event = EventBody & { seq: number; run: string; at: string };

/** Live text from a model. It is not stored, so it has no `seq`. */
export const ModelDelta = event("model.delta", {
  ...Place.shape,
  run: text,
  at: text,
  text,
  reasoning: text.optional(),
  attempt: z.int(),
});
export type ModelDelta = z.infer<typeof ModelDelta>;
