import { createHash, randomUUID } from "node:crypto";
import { BatonError, type ErrorCode } from "../api/errors.ts";
import {
  DraftedTasks,
  GradeRequest,
  type Job,
  JudgmentRequest,
  jobAgent,
  Reward,
  RubricRequest,
  TasksRequest,
  Transcript,
  WrittenRubric,
} from "../api/grades.ts";
import { TEMPORARY_PREFIX } from "../api/names.ts";
import { hasEnded, Run, type RunRequest } from "../api/runs.ts";
import { newRunId } from "../runs/session/admit.ts";
import { type AppContext, callersSession } from "./context.ts";
import { route } from "./route.ts";
import { IDEMPOTENT, idempotencyOf } from "./sessions.ts";
import { callersTrace } from "./trace-context.ts";

export const learningRoutes = [
  route(
    "POST /sessions/{session}/runs/{run}/grade",
    {
      id: "gradeRun",
      summary: "Grade a run that has ended",
      body: GradeRequest,
      headers: IDEMPOTENT,
      replies: { 200: Run, 202: Run },
    },
    async (context, { session, run, body: { grade, background } }) => {
      const grading = await startJob(context, session, { kind: "grader", run, grade }, background);
      const done = hasEnded(grading.status);
      // The run keeps its earlier score if this grading gave none, and the caller must hear why.
      const result = done && { reward: outputOf(grading) };
      const graded = await callersSession(context, session).getRun(run);
      return Response.json({ ...graded, ...result }, { status: done ? 200 : 202 });
    },
  ),
  route(
    "GET /sessions/{session}/runs/{run}/transcript",
    {
      id: "getTranscript",
      summary: "Read what a run's policy saw and wrote",
      replies: { 200: Transcript },
    },
    (context, { session, run }) => callersSession(context, session).transcript(run),
  ),
  route(
    "POST /judgments",
    {
      id: "judgeRun",
      summary: "Have a judge score a run, and leave the run's reward as it is",
      body: JudgmentRequest,
      headers: IDEMPOTENT,
      replies: { 200: Reward },
    },
    async (context, { body }) => {
      const job = { kind: "judge", request: body } as const;
      if (!("id" in body.run)) return outputOf(await write(context, job));
      const { session, id } = body.run;
      const conflict = (cause: string) => new BatonError("conflict", `${cause}. Try again later.`);
      const { status } = await callersSession(context, session).getRun(id);
      if (!hasEnded(status)) throw conflict(`The run ${id} has not ended`);
      const judging = await startJob(context, session, job, false);
      if (hasEnded(judging.status)) return outputOf(judging);
      throw conflict(`The session "${session}" has a run that waits for an answer`);
    },
  ),
  route(
    "POST /rubrics",
    {
      id: "writeRubric",
      summary: "Write a rubric for a task",
      body: RubricRequest,
      headers: IDEMPOTENT,
      replies: { 200: WrittenRubric },
    },
    async (context, { body }) => {
      const run = await write(context, { kind: "rubrics", request: body });
      return { rubric: outputOf(run), usage: run.usage };
    },
  ),
  route(
    "POST /tasks",
    {
      id: "draftTasks",
      summary: "Draft tasks for the catalog",
      body: TasksRequest,
      headers: IDEMPOTENT,
      replies: { 200: DraftedTasks },
    },
    async (context, { body }) => {
      const run = await write(context, { kind: "tasks", request: body });
      return { tasks: outputOf(run), usage: run.usage };
    },
  ),
];

/** In a session of its own, which a repeated Idempotency-Key finds again. */
export function write(context: AppContext, job: Job): Promise<Run> {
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
