import { isBatonError } from "../api/errors.ts";
import type { Grade, Reward } from "../api/grades.ts";
import type { Json } from "../api/json.ts";
import type { Effects } from "../runs/effects.ts";
import type { Outcome } from "../runs/lifecycle.ts";
import type { RunRecord } from "../runs/run-record.ts";
import { checkAnswer } from "./checks.ts";
import { judge } from "./judge.ts";
import { rewardRounds } from "./rounds.ts";
import { runTests } from "./tests.ts";
import { type Verdict, verdictOnFailure } from "./verdict.ts";

const EXCHANGES_SHOWN = 2;

/** Plays a run to its outcome and, if it has a grade, adds its reward. */
export async function playAndGrade(effects: Effects, play: () => Promise<Json>): Promise<Outcome> {
  const { grade } = effects.settings;
  const outcome = await play().then(
    (output): Outcome => ({ status: "completed", output }),
    (error): Outcome => {
      if (!isBatonError(error)) throw error;
      return { status: "failed", error: { code: error.code, message: error.message } };
    },
  );
  if (!grade) return outcome;
  return { ...outcome, reward: await rewardOf(effects, effects.attempt.record, outcome, grade) };
}

/** `record` is the run that is graded, which need not be the run that `effects` belong to. */
export async function rewardOf(
  effects: Effects,
  record: RunRecord,
  outcome: Outcome,
  grade: Grade,
): Promise<Reward> {
  const assess = async (output: Json, round?: number): Promise<Verdict> => {
    const { judge: endpoint, tests, check = "exact", answer = null } = grade;
    if (endpoint !== undefined) {
      const earlier = effects.history(EXCHANGES_SHOWN, record.firstSeq);
      return judge(effects, endpoint, grade, { record, earlier, output, round });
    }
    if (tests === undefined) return checkAnswer(check, answer, output);
    await effects.stored();
    const { attempt, shelf } = effects;
    return attempt.work(() => runTests(tests, output, { shelf, signal: attempt.signal }));
  };
  const rewardAnswer = async (): Promise<Reward> => {
    const verdict =
      "error" in outcome ? verdictOnFailure(outcome.error) : await assess(outcome.output);
    return { value: verdict.score, ...verdict };
  };
  const reward = await (record.settings.config.agent.kind === "conductor"
    ? rewardRounds(record, "error" in outcome ? outcome.error : null, assess)
    : rewardAnswer());
  return grade.judge === undefined
    ? reward
    : { ...reward, usage: effects.attempt.record.judgeUsage };
}
