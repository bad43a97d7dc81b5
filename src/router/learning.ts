import { BatonError } from "../api/errors.ts";
import {
  DraftedTasks,
  GradeRequest,
  JudgmentRequest,
  Reward,
  RubricRequest,
  TasksRequest,
  Transcript,
  WrittenRubric,
} from "../api/grades.ts";
import { hasEnded, Run } from "../api/runs.ts";
import { callersSession } from "./context.ts";
import { outputOf, runJob, startJob } from "./jobs.ts";
import { route } from "./route.ts";
import { IDEMPOTENT } from "./sessions.ts";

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
      if (!("id" in body.run)) return outputOf(await runJob(context, job));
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
      const run = await runJob(context, { kind: "rubrics", request: body });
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
      const run = await runJob(context, { kind: "tasks", request: body });
      return { tasks: outputOf(run), usage: run.usage };
    },
  ),
];
