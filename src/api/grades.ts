import * as z from "zod";
import { ErrorBody } from "./errors.ts";
import { Json, JsonObject } from "./json.ts";
import { LIMITS } from "./limits.ts";
import { Name, ServerName } from "./names.ts";
import { RecordedRun } from "./recorded-runs.ts";
import { ToolCall } from "./servers.ts";
import { textOf } from "./text.ts";
import { Usage } from "./usage.ts";

export const GRADE_LIMITS = {
  criteria: 40,
  testCharacters: 200_000,
  mathCharacters: 1_000,
  draftedTasks: 20,
  calls: LIMITS.expectedCalls,
  changeCharacters: 8_000_000,
  reasonCharacters: 2_000,
} as const;

export const Category = z.enum([
  "task_fulfillment",
  "tool_appropriateness",
  "tool_grounding",
  "parameter_accuracy",
]);
export type Category = z.infer<typeof Category>;

export const Criterion = z.strictObject({
  category: Category,
  name: z.string().trim().min(1).max(200),
  description: z.string().trim().min(1).max(2000),
  /** A question to which yes means that it is not met. Only a yes-or-no judge is asked it. */
  fault: z.string().trim().min(1).max(2000).optional(),
  weight: z.number().positive().max(10),
});
export type Criterion = z.infer<typeof Criterion>;

export const Rubric = z.strictObject({
  criteria: z.array(Criterion).min(1).max(GRADE_LIMITS.criteria),
});
export type Rubric = z.infer<typeof Rubric>;

/** Only their ratios matter. A category that is left out counts for nothing. */
export const CategoryWeights = z.partialRecord(Category, z.number().min(0).max(1000));
export type CategoryWeights = z.infer<typeof CategoryWeights>;

/** Whether a judge writes its scores, or is asked a yes-or-no question for each criterion. */
const Scoring = z.enum(["written", "yes_no"]);

export const Check = z.enum(["exact", "number", "choice", "math"]);
export type Check = z.infer<typeof Check>;

const NUMBER = /^[-+−]?[$€£]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?(?<=\d)(?:e[-+]?\d+|\/\d+)?%?$/i;

/** Why a check could never find this answer, if it could not. */
export function answerFault(answer: Json, check: Check): string | null {
  const text = textOf(answer).trim();
  if (text === "") return "it is empty";
  if (check === "exact") return null;
  if (text.length > GRADE_LIMITS.mathCharacters) {
    return `the check "${check}" takes at most ${GRADE_LIMITS.mathCharacters} characters`;
  }
  if (check === "number" && !NUMBER.test(text)) {
    return 'the check "number" needs one number, such as 1234.5; for an expression use "math"';
  }
  if (check === "choice" && !/^\(?[a-z][).]?$/i.test(text)) {
    return 'the check "choice" needs the letter of an option, such as "B"';
  }
  return null;
}

const Fraction = z.number().min(0).max(1);

const FORMS =
  "give {answer, check?}, {tests}, {calls}, {verify}, {rubric, judge, weights?, scoring?}, {judge, scoring?} or {score, reason?}";

/** One object, not a union of its forms, so that a mistake is named by its field. */
export const Grade = z
  .strictObject({
    /** All that the run must change: its calls to tools that are not read-only, in any order. */
    calls: z.array(ToolCall).max(GRADE_LIMITS.calls).optional(),
    /** Called after the run. It gives a boolean, a number from 0 to 1, or `{score, reason}`. */
    verify: ToolCall.optional(),
    answer: Json.optional(),
    /** "exact" by default. */
    check: Check.optional(),
    /** Python assertions on the answer's code. */
    tests: z.string().regex(/\S/, "it is empty").max(GRADE_LIMITS.testCharacters).optional(),
    /** An endpoint. Without a rubric it gives one overall score. */
    judge: Name.optional(),
    rubric: Rubric.optional(),
    weights: CategoryWeights.optional(),
    /** With "yes_no", a criterion scores the probability that the judge answers yes to it. */
    scoring: Scoring.optional(),
    /** The caller's own, for a run that has ended. */
    score: Fraction.optional(),
    reason: z.string().max(GRADE_LIMITS.reasonCharacters).optional(),
  })
  .superRefine((grade, context) => {
    const { calls, verify, answer, check, tests, judge, rubric, weights, score, reason } = grade;
    const refuse = (message: string, ...path: string[]) =>
      context.addIssue({ code: "custom", message, path });
    if (rubric && !judge) return refuse("name the endpoint that scores the rubric", "judge");
    const ways = [calls, verify, answer, tests, judge, score].filter((way) => way !== undefined);
    const stray =
      (check && answer === undefined) ||
      (weights && !rubric) ||
      (grade.scoring && !judge) ||
      (reason !== undefined && score === undefined);
    if (ways.length !== 1 || stray) return refuse(FORMS);
    const fault = answer !== undefined && answerFault(answer, check ?? "exact");
    if (fault) refuse(fault, "answer");
    if (weights && !rubric?.criteria.some(({ category }) => weights[category])) {
      refuse("give a weight above 0 to a category that the rubric has", "weights");
    }
  });
export type Grade = z.infer<typeof Grade>;

export const Reward = z.object({
  /** What training maximises: `score` for a tool agent, and 0, 0.5 or 1 for a conductor. */
  value: Fraction.nullable(),
  /** How good the answer is, on one scale for both kinds of agent. */
  score: Fraction.nullable(),
  /** Why `value` is null. */
  error: ErrorBody.optional(),
  /** What a check took to be the answer. */
  found: z.string().nullable().optional(),
  reason: z.string().optional(),
  categories: z.partialRecord(Category, Fraction).optional(),
  /** Each category's share of `score`. They add up to 1. */
  weights: z.partialRecord(Category, Fraction).optional(),
  criteria: z
    .array(
      Criterion.omit({ description: true, fault: true }).extend({
        score: Fraction,
        reason: z.string(),
      }),
    )
    .optional(),
  /** A conductor's reward for each round, and the same after the recursion discount. */
  rounds: z
    .array(
      z.object({ round: z.int(), value: Fraction.nullable(), discounted: Fraction.nullable() }),
    )
    .optional(),
  /** What the judge used. */
  usage: Usage.optional(),
});
export type Reward = z.infer<typeof Reward>;

export const GradeRequest = z.strictObject({
  grade: Grade,
  background: z.boolean().default(false),
});
export type GradeRequest = z.infer<typeof GradeRequest>;

const StoredRun = z.strictObject({
  session: z.string().min(1).describe("The session's name."),
  id: z.string().min(1).describe("The run's id."),
});

export const JudgmentRequest = z
  .strictObject({
    model: Name.describe("The endpoint that judges."),
    run: z
      .union([StoredRun, RecordedRun], "give {session, id}, or {input, calls, answer, now?}")
      .describe("A run that has ended here, or the record of one from elsewhere."),
    rubric: Rubric.optional().describe("As in a grade."),
    weights: CategoryWeights.optional().describe("As in a grade."),
    scoring: Scoring.optional().describe("As in a grade."),
  })
  .superRefine(({ model, run: _, ...how }, context) => {
    for (const { message, path } of Grade.safeParse({ judge: model, ...how }).error?.issues ?? []) {
      context.addIssue({ code: "custom", message, path });
    }
  });
export type JudgmentRequest = z.infer<typeof JudgmentRequest>;

const writer = {
  /** The endpoint that writes. */
  model: Name,
  /** All of the tenant's by default. */
  servers: z.array(ServerName).min(1).max(2000).optional(),
};

export const RubricRequest = z.strictObject({
  ...writer,
  task: z.string().regex(/\S/, "it is empty"),
});
export type RubricRequest = z.infer<typeof RubricRequest>;

export const WrittenRubric = z.object({ rubric: Rubric, usage: Usage });
export type WrittenRubric = z.infer<typeof WrittenRubric>;

export const TasksRequest = z.strictObject({
  ...writer,
  count: z.int().min(1).max(GRADE_LIMITS.draftedTasks).default(5),
  /** Who the users are, or what kind of task is wanted. */
  instructions: z.string().max(10_000).optional(),
  /** Tasks that exist already. */
  avoid: z.array(z.string().max(2000)).max(100).default([]),
});
export type TasksRequest = z.infer<typeof TasksRequest>;

export const DraftedTasks = z.object({ tasks: z.array(z.string()), usage: Usage });
export type DraftedTasks = z.infer<typeof DraftedTasks>;

/** Work that Baton does itself, as a run of the built-in agent `(kind)`. Sessions store it. */
export type Job =
  | { kind: "grader"; run: string; grade: Grade }
  | { kind: "judge"; request: JudgmentRequest }
  | { kind: "rubrics"; request: RubricRequest }
  | { kind: "prompt"; request: { model: string; task: string } }
  | { kind: "tasks"; request: TasksRequest };

/** The agent that a job is listed and metered under. No grader's run is part of a conversation. */
export const jobAgent = (kind: string): string => `(${kind === "judge" ? "grader" : kind})`;

/** What a run's policy was sent and what it wrote, in the form of Chat Completions. */
export const Transcript = z.object({
  data: z.array(
    z.object({
      messages: z.array(
        z.object({
          role: z.string(),
          content: z.string(),
          tool_calls: z.array(JsonObject).optional(),
          tool_call_id: z.string().optional(),
        }),
      ),
      /** The positions of the messages that the policy wrote in this run. */
      replies: z.array(z.int()),
      /** With `calling: "json"`, the functions that were offered for the last reply. */
      tools: z.array(JsonObject).optional(),
    }),
  ),
  next: z.null(),
});
export type Transcript = z.infer<typeof Transcript>;
