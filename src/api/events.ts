import * as z from "zod";
import { EscalationReason } from "./agents.ts";
import { ErrorBody } from "./errors.ts";
import { event, RunPosition } from "./event-type.ts";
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
/** The names of the files that it gave the session, if any. */
const files = z.array(text).optional();
/** `reward` is there if the run had a grade. */
const ending = { usage: Usage, reward: Reward.optional() };

export const EventBody = z.discriminatedUnion("type", [
  event("run.queued", { agent: text, input: text, files: z.array(text).optional() }).describe(
    "The run was accepted. `files` names its attachments, if it has any.",
  ),
  event("run.started", {}).describe("Its turn in the session has come."),
  event("run.waiting", { waiting_for: z.array(Wait), usage: Usage }).describe(
    "The run has paused. `waiting_for` has the waits that are new since the last such event, and the five oldest open ones. The run itself lists all.",
  ),
  event("run.resumed", {}).describe("It goes on after a wait."),
  event("run.escalated", { reason: EscalationReason, model: text, turn: z.int() }).describe(
    "Its model was stuck, and the endpoint `model` goes on from `turn`.",
  ),
  event("run.stopping", {}).describe(
    "Its outcome is decided, and it is stopping the workers that are still under way.",
  ),
  event("run.completed", { output: Json, kind: text.optional(), ...ending }).describe(
    "It ended with an answer. A graded run has `reward`. `kind` is `agent`, unless Baton made the run itself, as for a later grading (`grader`).",
  ),
  event("run.failed", { error: ErrorBody, ...ending }).describe("It ended with an error."),
  event("run.cancelled", { error: ErrorBody, ...ending }).describe(
    "It was cancelled or interrupted.",
  ),

  event("prompt.extended", { turn: z.int(), objection: text.optional() }).describe(
    "A task, the results of native calls, or an `objection` to an answer joined the conversation.",
  ),
  event("context.compacted", { tokens_before: z.int(), tokens_after: z.int() }).describe(
    "The conversation was shortened to fit the context. Both counts are estimates.",
  ),
  event("model.replied", {
    ...RunPosition.shape,
    text,
    reasoning: text.optional(),
    finish_reason: text,
    attempt: z.int(),
    /** Absent when the caller is the policy. */
    endpoint: text.optional(),
    usage: Usage,
  }).describe("A model's whole reply. `endpoint` is absent if the caller wrote it."),
  event("judge.replied", { endpoint: text, usage: Usage, ms: z.int().optional() }).describe(
    "A judge replied. What it wrote is in the run's reward. In a traced run, `ms` is how long it took.",
  ),
  event("model.abandoned", {
    ...RunPosition.shape,
    endpoint: text,
    judge: z.literal(true).optional(),
    cause: z.enum(["failure", "stop", "crash"]),
    usage: Usage,
  }).describe(
    "A request to a model gave no usable reply. `cause` is `failure`, `stop` or `crash`, and `usage` is an estimate.",
  ),
  event("model.retrying", {
    ...RunPosition.shape,
    endpoint: text,
    judge: z.literal(true).optional(),
    request: z.int(),
    wait_ms: z.int(),
    error: ErrorBody,
  }).describe(
    "A request failed with `error`, and is sent again after `wait_ms`. `request` numbers that next one, from 2.",
  ),
  event("model.fell_back", {
    ...RunPosition.shape,
    endpoint: text,
    next: text,
    error: ErrorBody,
  }).describe("`endpoint` was unavailable, so the request goes to `next`."),

  event("tools.searched", {
    query: text,
    matches: z.array(z.object({ server: text, tool: text })),
  }).describe("The catalog was searched."),
  event("server.loaded", { server: text, on_use }).describe(
    "A server was opened. `on_use` means that the model called it without loading it first.",
  ),
  event("tools.loaded", { server: text, tools: z.array(text), on_use }).describe(
    "Signatures were loaded. `on_use` is as for a server.",
  ),
  event("built_in.called", { name: text }).describe(
    "A built-in function that has no event of its own returned.",
  ),
  event("skills.offered", { skills: z.array(text), examples: z.array(text) }).describe(
    "The names of the skills and examples that the model is shown, with its task or by a search. The nearest come first.",
  ),
  event("skill.called", {
    name: text,
    preview: text.optional(),
    repeated: z.literal(true).optional(),
  }).describe(
    "A skill began. `preview` has the start of its arguments. A `repeated` call is not run, and gets an earlier turn's result.",
  ),
  event("skill.returned", { name: text, failed: z.boolean(), preview: text.optional() }).describe(
    "It returned, with a `preview` of its value, or it raised an error.",
  ),
  event("cell.started", { turn: z.int(), code: text }).describe("A block of Python began to run."),
  event("cell.finished", { turn: z.int(), output: text, failed: z.boolean(), files }).describe(
    "It ended. `output` is what the model is shown, and `files` names any that it wrote.",
  ),
  event("tool.called", { ...call, preview: text, read_only: z.literal(true).optional() }).describe(
    "A call was sent. `preview` has up to 500 characters of its arguments. `read_only` is there if its tool is marked so.",
  ),
  event("tool.returned", {
    ...call,
    preview: text.optional(),
    files,
    error: ErrorBody.optional(),
  }).describe(
    "It came back, with a `preview` and any `files`, or an `error`: `tool_error`, `server_unavailable`, `outcome_unknown` or `result_too_large`.",
  ),
  event("tool.paused", call).describe("The server has questions for the user."),
  event("tool.resumed", call).describe("The server was sent the answers."),
  event("tool.rejected", {
    server: text.optional(),
    tool: text.optional(),
    error: ErrorBody,
    /** Of a call whose approval was denied or expired. */
    call_id: text.optional(),
    arguments: JsonObject.optional(),
  }).describe(
    "A call or load was not sent: `invalid_call`, `invented_value`, `repeated_call`, `too_many_calls`, `approval_denied` or `approval_expired`. The last two have `call_id` and `arguments`.",
  ),

  event("setup.called", names).describe(
    "Baton called the run's `setup` tool. Arguments and results are left out, since they could give the answer away.",
  ),
  event("setup.returned", { ...names, error: ErrorBody.optional() }).describe(
    "That call came back.",
  ),
  event("verify.called", names).describe("Baton called the grade's `verify` tool."),
  event("verify.returned", { ...names, error: ErrorBody.optional() }).describe(
    "That call came back.",
  ),

  event("wait.started", { wait: Wait }).describe(
    "The run needs an approval, an answer or a reply.",
  ),
  event("wait.ended", { id: text, answer: Answer, by: AnsweredBy.optional() }).describe(
    "The wait is over. If a caller answered, `by` has their `key`'s id, and whether they used a `token` made with it.",
  ),

  event("child.started", { ...RunPosition.shape, child: text, agent: text }).describe(
    "A worker that is an agent began, in a session of its own.",
  ),
  event("child.progressed", { child: text, usage: Usage }).describe(
    "That worker's `usage` so far.",
  ),
  event("child.finished", { child: text, usage: Usage, error: ErrorBody.optional() }).describe(
    "That worker ended.",
  ),
  ...WORKFLOW_EVENTS,
]);
export type EventBody = z.infer<typeof EventBody>;
export type EventType = EventBody["type"];
export type BodyOf<Type extends EventType> = Extract<EventBody, { type: Type }>;

export type Event = EventBody & { seq: number; run: string; at: string };

export const ModelDelta = event("model.delta", {
  ...RunPosition.shape,
  run: text,
  at: text,
  text,
  reasoning: text.optional(),
  attempt: z.int(),
  offset: z.int(),
}).describe(
  "Live text from a model. It is not stored, so it has no `seq`. On a higher `attempt`, discard the text so far. `offset` is the length of that attempt's earlier text and reasoning, which shows whether you missed any.",
);
export type ModelDelta = z.infer<typeof ModelDelta>;
