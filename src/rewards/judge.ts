import * as z from "zod";
import { errorBodyOf } from "../api/errors.ts";
import { GENERAL_RUBRIC, GENERAL_WEIGHTS } from "../api/general-rubric.ts";
import { Category, type CategoryWeights, type Criterion, type Grade } from "../api/grades.ts";
import { clipEnd } from "../api/text.ts";
import type { Message } from "../models/chat.ts";
import { estimateTokens, outputCap } from "../models/tokens.ts";
import type { Effects } from "../runs/effects/effects.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import { askJson, literal, stringRule } from "./ask-json.ts";
import { askYesNo, type YesNoAnswer } from "./ask-yes-no.ts";
import { judging } from "./keys.ts";
import { criteriaPrompt, JUDGE, OVERALL, recordPrompt, yesNoPrompt } from "./prompts.ts";
import { type Evidence, renderTrajectory } from "./trajectory.ts";
import type { Verdict } from "./verdict.ts";

const DEFAULT_WEIGHTS: CategoryWeights = {
  task_fulfillment: 0.4,
  tool_appropriateness: 0.3,
  tool_grounding: 0.2,
  parameter_accuracy: 0.1,
};
const REPLY_TOKENS_PER_CRITERION = 80;

const Score = z.number().min(0).max(1);
const Mark = z.object({
  reason: z.string().transform((reason) => clipEnd(reason, 1000)),
  score: z.union(
    [
      Score,
      z
        .string()
        .regex(/^[\d.]+$/)
        .transform(Number)
        .pipe(Score),
    ],
    "give a number from 0 to 1",
  ),
});
type Scored = NonNullable<Verdict["criteria"]>[number];

const MARK_RULES = [
  `mark ::= ${literal('{"reason": ')} reason ${literal(', "score": ')} ("1" | "1.0" | "0" ("." [0-9]{1,2})?) "}"`,
  stringRule("reason", 200),
].join("\n");

/** Has an endpoint score an episode. If it cannot, the score is null. */
export function judge(
  effects: Effects,
  endpoint: string,
  grade: Grade,
  evidence: Evidence,
): Promise<Verdict> {
  const method = grade.scoring === "yes_no" ? judgeByQuestions : judgeByMarks;
  return method(effects, endpoint, grade, evidence).catch((error) => ({
    score: null,
    error: errorBodyOf(error),
  }));
}

/** The judge writes a reason and a score, as JSON. */
async function judgeByMarks(
  effects: Effects,
  endpoint: string,
  { rubric, weights = DEFAULT_WEIGHTS }: Grade,
  evidence: Evidence,
): Promise<Verdict> {
  const ask = <Value>(
    part: number | "overall",
    question: string,
    root: string,
    schema: z.ZodType<Value>,
  ) =>
    askJson(effects, judging(evidence.round ?? 1, part), {
      endpoint,
      judging: true,
      messages: (room) => promptWithin(evidence, question, room)(question),
      grammar: `root ::= ${root}\n${MARK_RULES}`,
      schema,
    });
  if (!rubric) return ask("overall", OVERALL, "mark", Mark);
  const scored: Scored[] = [];
  for (const batch of batchesOf(effects, endpoint, rubric.criteria)) {
    const numbers = batch.map((_, at) => String(at + 1));
    const root = `"{" ${numbers.map((number) => `${literal(`"${number}": `)} mark`).join(' ", " ')} "}"`;
    const schema = z.object(Object.fromEntries(numbers.map((number) => [number, Mark])));
    const marks = await ask(scored.length, criteriaPrompt(batch), root, schema);
    for (const [at, { category, name, weight }] of batch.entries()) {
      scored.push({ category, name, weight, ...(marks[at + 1] as z.infer<typeof Mark>) });
    }
  }
  return combine(scored, weights);
}

/** The question comes last: the record has then had its say, and all questions share a prefix. */
function promptWithin(evidence: Evidence, longest: string, room: number) {
  const around = (trajectory: string, question: string): Message[] => [
    { role: "system", content: JUDGE },
    { role: "user", content: `${recordPrompt(trajectory)}\n\n${question}` },
  ];
  const trajectory = renderTrajectory(evidence, room - estimateTokens(around("", longest)));
  return (question: string) => around(trajectory, question);
}

/** Asks one yes-or-no question for each criterion. */
async function judgeByQuestions(
  effects: Effects,
  endpoint: string,
  { rubric, weights = rubric ? DEFAULT_WEIGHTS : GENERAL_WEIGHTS }: Grade,
  evidence: Evidence,
): Promise<Verdict> {
  const { criteria } = rubric ?? GENERAL_RUBRIC;
  const questions = criteria.map(yesNoPrompt);
  // Room is left for the longest, so that the record is clipped alike for each.
  const [longest = ""] = questions.toSorted((a, b) => estimateTokens(b) - estimateTokens(a));
  const answers = await askYesNo(effects, {
    endpoint,
    round: evidence.round ?? 1,
    questions,
    prompt: (room) => promptWithin(evidence, longest, room),
  });
  const scored = criteria.map(({ description: _, fault, ...criterion }, at) => {
    const { yes, reason } = answers[at] as YesNoAnswer;
    return {
      ...criterion,
      score: fault ? 1 - yes : yes,
      reason: fault ? `${fault} ${reason}` : reason,
    };
  });
  return combine(scored, weights);
}

/** One request takes as many criteria as its reply, and a quarter of its window, have room for. */
function batchesOf(effects: Effects, endpoint: string, criteria: Criterion[]): Criterion[][] {
  const config = endpointOf(effects.settings, endpoint);
  const most = outputCap(config) / REPLY_TOKENS_PER_CRITERION;
  const fits = (batch: Criterion[]) =>
    batch.length <= most && estimateTokens(criteriaPrompt(batch)) <= config.context_tokens / 4;
  const batches: Criterion[][] = [];
  for (const criterion of criteria) {
    const last = batches.at(-1);
    if (last && fits([...last, criterion])) last.push(criterion);
    else batches.push([criterion]);
  }
  return batches;
}

/** A category is the weighted mean of its criteria, and the score that of the categories there are. */
function combine(criteria: Scored[], weights: CategoryWeights): Verdict {
  const parts = Category.options.flatMap((category) => {
    const own = criteria.filter((criterion) => criterion.category === category);
    return own.length > 0 ? { category, score: meanOf(own), weight: weights[category] ?? 0 } : [];
  });
  const categories = Object.fromEntries(parts.map(({ category, score }) => [category, score]));
  const total = parts.reduce((sum, { weight }) => sum + weight, 0);
  const shares = parts.map(({ category, weight }) => [category, rounded(weight / total)]);
  return { score: meanOf(parts), categories, weights: Object.fromEntries(shares), criteria };
}

function meanOf(parts: { score: number; weight: number }[]): number {
  const total = parts.reduce((sum, { weight }) => sum + weight, 0);
  return rounded(parts.reduce((sum, { score, weight }) => sum + score * weight, 0) / total);
}

const rounded = (fraction: number) => Number(fraction.toFixed(12));
