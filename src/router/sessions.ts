import { createHash } from "node:crypto";
import { Hono } from "hono";
import * as z from "zod";
import { BatonError } from "../api/errors.ts";
import { RunRequest } from "../api/runs.ts";
import { answerOf, ResumeRequest } from "../api/waits.ts";
import { isLocal, sessionObject } from "../durable-objects/env.ts";
import { withRetries } from "../durable-objects/retries.ts";
import type { Delivery, RunReply, Session } from "../durable-objects/session.ts";
import { newRunId } from "../runs/admit.ts";
import { checkUrl } from "../tenants/outbound.ts";
import { answererOf, eventFor, runFor, streamFor } from "./audience.ts";
import { readBody } from "./body.ts";
import type { AppContext, AppEnv } from "./context.ts";
import { readParam, readQuery, validate } from "./validation.ts";

const Seq = z.coerce.number().int().min(0);
export const SeqPage = z.object({
  after: Seq.default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
});
export const IdempotencyKey = z.string().min(1).max(255).optional();

/** A setup or a grade can call any of the tenant's tools with no approval, and `now` sets clocks. */
const KEY_ONLY_FIELDS = ["policy", "callback", "grade", "setup", "now"] as const;

export const sessionRoutes = new Hono<AppEnv>()
  .post("/:session/runs", async (context) => {
    const request = await readBody(context, RunRequest);
    checkCallerMay(context, request);
    const address = { tenant: context.var.caller.tenant, session: readParam(context, "session") };
    const submission = { id: newRunId(), request, idempotency: idempotencyOf(context, request) };
    const delivery = deliveryOf(context, request.background);
    return runReply(
      context,
      await ask(context, (session) => session.startRun(address, submission, delivery)),
    );
  })
  .post("/:session/runs/:run/resume", async (context) => {
    const request = await readBody(context, ResumeRequest);
    const run = readParam(context, "run");
    const delivery = deliveryOf(context, request.background);
    const resume = (session: Session) =>
      session.resumeRun(
        run,
        request.id,
        answerOf(request),
        answererOf(context.var.caller),
        delivery,
      );
    return runReply(context, await ask(context, resume));
  })
  .post("/:session/runs/:run/cancel", async (context) => {
    const run = readParam(context, "run");
    return json(
      runFor(context.var.caller, await ask(context, (session) => session.cancelRun(run))),
    );
  })
  .get("/:session/runs/:run/callbacks", async (context) => {
    const run = readParam(context, "run");
    return json({ data: await ask(context, (session) => session.listCallbacks(run)), next: null });
  })
  .get("/:session/runs/:run", async (context) => {
    const run = readParam(context, "run");
    return json(runFor(context.var.caller, await ask(context, (session) => session.getRun(run))));
  })
  .get("/:session/runs", async (context) => {
    const { after, limit } = readQuery(context, SeqPage);
    const { data, next } = await ask(context, (session) => session.listRuns(after, limit));
    return json({ data: data.map((run) => runFor(context.var.caller, run)), next });
  })
  .get("/:session/events", async (context) => {
    const { after, limit } = readQuery(context, SeqPage);
    if (!wantsEvents(context)) {
      const { data, next } = await ask(context, (session) => session.listEvents(after, limit));
      return json({ data: data.map((event) => eventFor(context.var.caller, event)), next });
    }
    const from = lastEventId(context) ?? after;
    return eventStream(context, await ask(context, (session) => session.followEvents(from)));
  })
  .get("/:session/variables", async (context) =>
    json({ data: await ask(context, (session) => session.listVariables()), next: null }),
  )
  .get("/:session", async (context) => json(await ask(context, (session) => session.summary())));

/** Every method of a session is harmless to repeat, so a deploy need not fail a request. */
export function ask<Result>(
  context: AppContext,
  call: (session: Session) => Result,
): Promise<Awaited<Result>> {
  const name = readParam(context, "session");
  return withRetries(() =>
    call(sessionObject(context.env, context.var.caller.tenant, name) as unknown as Session),
  );
}

function checkCallerMay(context: AppContext, request: RunRequest): void {
  const { role, agent } = context.var.caller;
  if (agent !== undefined && request.agent !== agent) {
    throw new BatonError("forbidden", `This token may run only the agent "${agent}".`);
  }
  if (role === "session" && KEY_ONLY_FIELDS.some((field) => request[field] !== undefined)) {
    throw new BatonError(
      "forbidden",
      `A session token may set none of ${KEY_ONLY_FIELDS.join(", ")}. Use a key.`,
    );
  }
  if (request.callback) checkUrl(request.callback.url, { local: isLocal(context.env) });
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

function deliveryOf(context: AppContext, background: boolean): Delivery {
  if (background) return { mode: "background" };
  return wantsEvents(context) ? { mode: "stream", after: lastEventId(context) } : { mode: "wait" };
}

function runReply(context: AppContext, reply: RunReply): Response {
  return "stream" in reply
    ? eventStream(context, reply.stream)
    : json(runFor(context.var.caller, reply.run), reply.accepted ? 202 : 200);
}

function json(body: object, status = 200): Response {
  return Response.json(body, { status });
}

function eventStream(context: AppContext, stream: ReadableStream<Uint8Array>): Response {
  const headers = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache, no-transform",
    // Compression would hold events back until it had a block's worth.
    "content-encoding": "identity",
  };
  return new Response(streamFor(context.var.caller, stream), { headers });
}
