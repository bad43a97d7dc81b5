import { createHash, randomUUID } from "node:crypto";
import { Hono } from "hono";
import { BatonError, type ErrorCode } from "../api/errors.ts";
import { GradeRequest, type Job, RubricRequest, TasksRequest } from "../api/grades.ts";
import { TEMPORARY_PREFIX } from "../api/names.ts";
import { hasEnded, type Run, type RunRequest } from "../api/runs.ts";
import { sessionObject } from "../durable-objects/env.ts";
import { withRetries } from "../durable-objects/retries.ts";
import type { Session } from "../durable-objects/session.ts";
import { newRunId } from "../runs/admit.ts";
import { readBody } from "./body.ts";
import type { AppContext, AppEnv } from "./context.ts";
import { ask, idempotencyOf } from "./sessions.ts";
import { readParam } from "./validation.ts";

export const learningRoutes = new Hono<AppEnv>()
  .post("/sessions/:session/runs/:run/grade", async (context) => {
    const { grade, background } = await readBody(context, GradeRequest);
    const run = readParam(context, "run");
    const job = { kind: "grader", run, grade } as const;
    const grading = await startJob(context, readParam(context, "session"), job, background);
    const done = hasEnded(grading.status);
    // The run keeps its earlier score if this grading gave none, and the caller must hear why.
    const result = done && { reward: outputOf(grading) };
    const graded = await ask(context, (session) => session.getRun(run));
    return Response.json({ ...graded, ...result }, { status: done ? 200 : 202 });
  })
  .get("/sessions/:session/runs/:run/transcript", async (context) => {
    const run = readParam(context, "run");
    return Response.json(await ask(context, (session) => session.transcript(run)));
  })
  .post("/rubrics", async (context) => {
    const run = await write(context, {
      kind: "rubrics",
      request: await readBody(context, RubricRequest),
    });
    return Response.json({ rubric: outputOf(run), usage: run.usage });
  })
  .post("/tasks", async (context) => {
    const run = await write(context, {
      kind: "tasks",
      request: await readBody(context, TasksRequest),
    });
    return Response.json({ tasks: outputOf(run), usage: run.usage });
  });

/** In a session of its own, which a repeated Idempotency-Key finds again. */
function write(context: AppContext, job: Job): Promise<Run> {
  const key = idempotencyOf(context, job)?.key ?? randomUUID();
  const session = `${TEMPORARY_PREFIX}${job.kind}:${createHash("sha256").update(key).digest("hex").slice(0, 32)}`;
  return startJob(context, session, job, false);
}

async function startJob(
  context: AppContext,
  session: string,
  job: Job,
  background: boolean,
): Promise<Run> {
  const { tenant } = context.var.caller;
  const input = job.kind === "grader" ? job.run : job.kind === "rubrics" ? job.request.task : "";
  const request: RunRequest = { agent: `(${job.kind})`, input, background, if_busy: "queue" };
  const submission = { id: newRunId(), request, job, idempotency: idempotencyOf(context, job) };
  const reply = await withRetries(() => {
    const object = sessionObject(context.env, tenant, session) as unknown as Session;
    return object.startRun({ tenant, session }, submission, {
      mode: background ? "background" : "wait",
    });
  });
  return (reply as { run: Run }).run;
}

function outputOf({ status, error, output }: Run): Run["output"] {
  if (!error) return output;
  throw new BatonError(
    status === "cancelled" ? "conflict" : (error.code as ErrorCode),
    error.message,
  );
}
