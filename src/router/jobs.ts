// A job is a run that Baton does itself, with no agent: a grading, a draft or a single prompt.
import { createHash, randomUUID } from "node:crypto";
import { BatonError, type ErrorCode } from "../api/errors.ts";
import { type Job, jobAgent } from "../api/grades.ts";
import { TEMPORARY_PREFIX } from "../api/names.ts";
import type { Run, RunRequest } from "../api/runs.ts";
import { newRunId } from "../runs/session/admit.ts";
import { type AppContext, callersSession } from "./context.ts";
import { idempotencyOf } from "./sessions.ts";
import { callersTrace } from "./trace-context.ts";

/** Runs a job to its end in a session of its own, which a repeated Idempotency-Key finds again. */
export function runJob(context: AppContext, job: Job): Promise<Run> {
  const key = idempotencyOf(context, job)?.key ?? randomUUID();
  const session = `${TEMPORARY_PREFIX}${job.kind}:${createHash("sha256").update(key).digest("hex").slice(0, 32)}`;
  return startJob(context, session, job, false);
}

export async function startJob(
  context: AppContext,
  session: string,
  job: Job,
  background: boolean,
): Promise<Run> {
  const { tenant } = context.var.caller;
  const input = job.kind === "grader" ? job.run : "task" in job.request ? job.request.task : "";
  const request: RunRequest = { agent: jobAgent(job.kind), input, background, if_busy: "queue" };
  const submission = {
    id: newRunId(),
    request,
    job,
    idempotency: idempotencyOf(context, job),
    trace: callersTrace(context),
  };
  const reply = await callersSession(context, session).startRun({ tenant, session }, submission, {
    mode: background ? "background" : "wait",
  });
  return (reply as { run: Run }).run;
}

export function outputOf({ status, error, output }: Run): Run["output"] {
  if (!error) return output;
  throw new BatonError(
    status === "cancelled" ? "conflict" : (error.code as ErrorCode),
    error.message,
  );
}
