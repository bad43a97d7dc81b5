import * as z from "zod";
import { UndeliveredCallback } from "../api/callbacks.ts";
import { ModelDelta } from "../api/events.ts";
import { hashJson } from "../api/hash.ts";
import { Event, pageOf } from "../api/replies.ts";
import { Run, RunRequest, SessionState, Variable } from "../api/runs.ts";
import { answerOf, ResumeRequest } from "../api/waits.ts";
import { isLocal } from "../durable-objects/env.ts";
import type { ReplyMode, RunReply } from "../durable-objects/session.ts";
import { newRunId } from "../runs/session/admit.ts";
import { checkAgent } from "../runs/session/answers.ts";
import { checkUrl } from "../tenants/security/outbound.ts";
import { answererOf, checkMayStart, eventFor, runFor, streamFor } from "./audience.ts";
import { type AppContext, callersSession } from "./context.ts";
import { route } from "./route.ts";
import { callersTrace, TRACED } from "./trace-context.ts";
import { validate } from "./validation.ts";

const Seq = z.coerce.number().int().min(0);
export const SeqPage = z.object({
  after: Seq.default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
});
export const IdempotencyKey = z.string().min(1).max(255).optional();

export const IDEMPOTENT = { "Idempotency-Key": IdempotencyKey };
const RESUMABLE = { "Last-Event-ID": Seq.optional() };
const orStream = (json: z.ZodType) => ({
  "application/json": json,
  "text/event-stream": z.union([Event, ModelDelta]),
});
const RUN_REPLIES = { 200: orStream(Run), 202: Run };

export const sessionRoutes = [
  route(
    "GET /sessions/{session}",
    { id: "getSession", summary: "Read a session's state", replies: { 200: SessionState } },
    (context, { session }) => callersSession(context, session).summary(),
  ),
  route(
    "POST /sessions/{session}/runs",
    {
      id: "startRun",
      summary: "Start a run",
      body: RunRequest,
      headers: { ...IDEMPOTENT, ...RESUMABLE, ...TRACED },
      replies: RUN_REPLIES,
    },
    async (context, { session, body: request }) => {
      checkMayStart(context.var.caller, request);
      if (request.callback) checkUrl(request.callback.url, { local: isLocal(context.env) });
      const address = { tenant: context.var.caller.tenant, session };
      const submission = {
        id: newRunId(),
        request,
        idempotency: idempotencyOf(context, request),
        heldTo: context.var.caller.agents,
        trace: callersTrace(context),
      };
      const replyMode = replyModeOf(context, request.background);
      const reply = await callersSession(context, session).startRun(address, submission, replyMode);
      return runReply(context, session, reply);
    },
  ),
  route(
    "GET /sessions/{session}/runs",
    {
      id: "listRuns",
      summary: "List a session's runs",
      query: SeqPage,
      replies: { 200: pageOf(Run) },
    },
    async (context, { session, query: { after, limit } }) => {
      const { data, next } = await callersSession(context, session).listRuns(after, limit);
      return { data: data.map((run) => runFor(context.var.caller, run)), next };
    },
  ),
  route(
    "GET /sessions/{session}/runs/{run}",
    { id: "getRun", summary: "Read a run", replies: { 200: Run } },
    async (context, { session, run }) =>
      runFor(context.var.caller, await callersSession(context, session).getRun(run)),
  ),
  route(
    "POST /sessions/{session}/runs/{run}/resume",
    {
      id: "resumeRun",
      summary: "Answer what a run waits for",
      body: ResumeRequest,
      headers: RESUMABLE,
      replies: RUN_REPLIES,
    },
    async (context, { session, run, body }) => {
      const replyMode = replyModeOf(context, body.background);
      const answerer = answererOf(context.var.caller);
      const object = callersSession(context, session);
      const reply = await object.resumeRun(run, body.id, answerOf(body), answerer, replyMode);
      return runReply(context, session, reply);
    },
  ),
  route(
    "POST /sessions/{session}/runs/{run}/cancel",
    { id: "cancelRun", summary: "Cancel a run", replies: { 200: Run } },
    async (context, { session, run }) => {
      const { caller } = context.var;
      const object = callersSession(context, session);
      if (caller.agents) checkAgent(caller.agents, (await object.getRun(run)).agent);
      return runFor(caller, await object.cancelRun(run));
    },
  ),
  route(
    "GET /sessions/{session}/runs/{run}/callbacks",
    {
      id: "listCallbacks",
      summary: "List a run's undelivered callbacks",
      replies: { 200: pageOf(UndeliveredCallback) },
    },
    async (context, { session, run }) => ({
      data: await callersSession(context, session).listCallbacks(run),
      next: null,
    }),
  ),
  route(
    "GET /sessions/{session}/events",
    {
      id: "listEvents",
      summary: "Read or follow a session's events",
      query: SeqPage,
      headers: RESUMABLE,
      replies: { 200: orStream(pageOf(Event)) },
    },
    async (context, { session, query: { after, limit } }) => {
      const object = callersSession(context, session);
      if (!wantsEvents(context)) {
        const { data, next } = await object.listEvents(after, limit);
        const views = data.map((event) => eventFor(context.var.caller, event, object.getRun));
        return { data: await Promise.all(views), next };
      }
      const from = lastEventId(context) ?? after;
      return eventStream(context, session, await object.followEvents(from));
    },
  ),
  route(
    "GET /sessions/{session}/variables",
    {
      id: "listVariables",
      summary: "List a session's variables",
      replies: { 200: pageOf(Variable) },
    },
    async (context, { session }) => ({
      data: await callersSession(context, session).listVariables(),
      next: null,
    }),
  ),
];

export function idempotencyOf(context: AppContext, request: object) {
  const key = validate(IdempotencyKey, context.req.header("idempotency-key"), "Idempotency-Key");
  if (key === undefined) return undefined;
  return { key, fingerprint: hashJson(request) };
}

function wantsEvents(context: AppContext): boolean {
  return /text\/event-stream/i.test(context.req.header("accept") ?? "");
}

function lastEventId(context: AppContext): number | undefined {
  return validate(
    Seq.optional(),
    context.req.header("last-event-id") || undefined,
    "Last-Event-ID",
  );
}

function replyModeOf(context: AppContext, background: boolean): ReplyMode {
  if (background) return { mode: "background" };
  return wantsEvents(context) ? { mode: "stream", after: lastEventId(context) } : { mode: "wait" };
}

function runReply(context: AppContext, session: string, reply: RunReply): Response {
  return "stream" in reply
    ? eventStream(context, session, reply.stream)
    : Response.json(runFor(context.var.caller, reply.run), { status: reply.accepted ? 202 : 200 });
}

function eventStream(
  context: AppContext,
  session: string,
  stream: ReadableStream<Uint8Array>,
): Response {
  const headers = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache, no-transform",
    // Compression would hold events back until it had a block's worth.
    "content-encoding": "identity",
  };
  const { getRun } = callersSession(context, session);
  return new Response(streamFor(context.var.caller, stream, getRun), { headers });
}
