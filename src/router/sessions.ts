import { createHash } from "node:crypto";
import * as z from "zod";
import { UndeliveredCallback } from "../api/callbacks.ts";
import { ModelDelta } from "../api/events.ts";
import { Event, pageOf } from "../api/replies.ts";
import { Run, RunRequest, SessionState, Variable } from "../api/runs.ts";
import { answerOf, ResumeRequest } from "../api/waits.ts";
import { isLocal } from "../durable-objects/env.ts";
import { withRetries } from "../durable-objects/retries.ts";
import type { ReplyMode, RunReply, Session } from "../durable-objects/session.ts";
import { sessionObject } from "../durable-objects/stubs.ts";
import { newRunId } from "../runs/session/admit.ts";
import { checkUrl } from "../tenants/security/outbound.ts";
import { answererOf, checkAgent, checkMayStart, eventFor, runFor, streamFor } from "./audience.ts";
import type { AppContext } from "./context.ts";
import { route } from "./route.ts";
import { readParam, validate } from "./validation.ts";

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
    (context) => ask(context, (session) => session.summary()),
  ),
  route(
    "POST /sessions/{session}/runs",
    {
      id: "startRun",
      summary: "Start a run",
      body: RunRequest,
      headers: { ...IDEMPOTENT, ...RESUMABLE },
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
        heldToAgent: context.var.caller.agent !== undefined,
      };
      const replyMode = replyModeOf(context, request.background);
      const reply = await ask(context, (object) => object.startRun(address, submission, replyMode));
      return runReply(context, reply);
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
    async (context, { query: { after, limit } }) => {
      const { data, next } = await ask(context, (session) => session.listRuns(after, limit));
      return { data: data.map((run) => runFor(context.var.caller, run)), next };
    },
  ),
  route(
    "GET /sessions/{session}/runs/{run}",
    { id: "getRun", summary: "Read a run", replies: { 200: Run } },
    async (context, { run }) =>
      runFor(context.var.caller, await ask(context, (session) => session.getRun(run))),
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
    async (context, { run, body }) => {
      const replyMode = replyModeOf(context, body.background);
      const resume = (session: Session) =>
        session.resumeRun(run, body.id, answerOf(body), answererOf(context.var.caller), replyMode);
      return runReply(context, await ask(context, resume));
    },
  ),
  route(
    "POST /sessions/{session}/runs/{run}/cancel",
    { id: "cancelRun", summary: "Cancel a run", replies: { 200: Run } },
    async (context, { run }) => {
      const { caller } = context.var;
      if (caller.agent !== undefined) checkAgent(caller, (await runsOf(context)(run)).agent);
      return runFor(caller, await ask(context, (session) => session.cancelRun(run)));
    },
  ),
  route(
    "GET /sessions/{session}/runs/{run}/callbacks",
    {
      id: "listCallbacks",
      summary: "List a run's undelivered callbacks",
      replies: { 200: pageOf(UndeliveredCallback) },
    },
    async (context, { run }) => ({
      data: await ask(context, (session) => session.listCallbacks(run)),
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
    async (context, { query: { after, limit } }) => {
      if (!wantsEvents(context)) {
        const { data, next } = await ask(context, (session) => session.listEvents(after, limit));
        const views = data.map((event) => eventFor(context.var.caller, event, runsOf(context)));
        return { data: await Promise.all(views), next };
      }
      const from = lastEventId(context) ?? after;
      return eventStream(context, await ask(context, (session) => session.followEvents(from)));
    },
  ),
  route(
    "GET /sessions/{session}/variables",
    {
      id: "listVariables",
      summary: "List a session's variables",
      replies: { 200: pageOf(Variable) },
    },
    async (context) => ({
      data: await ask(context, (session) => session.listVariables()),
      next: null,
    }),
  ),
];

/** Every method of a session is harmless to repeat, so a deploy need not fail a request. */
export function ask<Result>(
  context: AppContext,
  call: (session: Session) => Result,
  name = readParam(context, "session"),
): Promise<Awaited<Result>> {
  return withRetries(() =>
    call(sessionObject(context.env, context.var.caller.tenant, name) as unknown as Session),
  );
}

/** A stream outlives its route, and with it the parameters of the path. */
function runsOf(context: AppContext) {
  const name = readParam(context, "session");
  return (run: string) => ask(context, (session) => session.getRun(run), name);
}

export function idempotencyOf(context: AppContext, request: object) {
  const key = validate(IdempotencyKey, context.req.header("idempotency-key"), "Idempotency-Key");
  if (key === undefined) return undefined;
  return { key, fingerprint: createHash("sha256").update(JSON.stringify(request)).digest("hex") };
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

function runReply(context: AppContext, reply: RunReply): Response {
  return "stream" in reply
    ? eventStream(context, reply.stream)
    : Response.json(runFor(context.var.caller, reply.run), { status: reply.accepted ? 202 : 200 });
}

function eventStream(context: AppContext, stream: ReadableStream<Uint8Array>): Response {
  const headers = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache, no-transform",
    // Compression would hold events back until it had a block's worth.
    "content-encoding": "identity",
  };
  return new Response(streamFor(context.var.caller, stream, runsOf(context)), { headers });
}
