import { BatonError, errorBodyOf } from "../api/errors.ts";
import type { Grade, JudgmentRequest, Reward } from "../api/grades.ts";
import type { Json } from "../api/json.ts";
import type { Effects } from "../runs/effects/effects.ts";
import type { Outcome } from "../runs/journal/keys.ts";
import type { RunView } from "../runs/journal/run-record.ts";
import { agentOf } from "../runs/journal/run-store.ts";
import { recordedActivity } from "../runs/views/activity.ts";
import { RUNS_RECALLED } from "../runs/views/history.ts";
import { checkAnswer } from "./checks.ts";
import { judge } from "./judge.ts";
import { inspectionOf } from "./outcome.ts";
import { rewardRounds, rewardWhole } from "./rounds.ts";
import { runTests } from "./tests.ts";
import { type Verdict, verdictOnFailure } from "./verdict.ts";

const EXCHANGES_SHOWN = 2;

/** Sets a run up, plays it to its outcome and, if it has a grade, adds its reward. */
export async function playAndGrade(effects: Effects, play: () => Promise<Json>): Promise<Outcome> {
  const { grade } = effects.settings;
  const outcome = await setUp(effects)
    .then(play)
    .then(
      (output): Outcome => ({ status: "completed", output }),
      (error): Outcome => ({ status: "failed", error: errorBodyOf(error) }),
    );
  if (!grade) return outcome;
  return { ...outcome, reward: await rewardOf(effects, effects.record, outcome, grade) };
}

async function setUp(effects: Effects): Promise<void> {
  const { setup } = effects.settings;
  if (!setup) return;
  const result = await effects.taskCall("setup", setup);
  if ("value" in result) return;
  const message = `The setup ${setup.server}/${setup.tool} failed, so the agent did not start. ${result.error}`;
  throw new BatonError("setup_failed", message);
}

/** What a judge makes of one of the session's runs, or of a run from elsewhere. */
export async function judgmentOf(
  effects: Effects,
  { model, run, ...how }: JudgmentRequest,
): Promise<Reward> {
  const grade = { judge: model, ...how };
  if ("id" in run) {
    const { record, outcome } = effects.endedRun(run.id);
    return rewardOf(effects, record, outcome, grade);
  }
  const { input, now, answer: output } = run;
  const evidence = { input, now, earlier: [], activity: recordedActivity(run), output };
  const verdict = await judge(effects, model, grade, evidence);
  return { value: verdict.score, ...verdict, usage: effects.record.judgeUsage };
}

/** `record` is the run that is graded, which need not be the run that `effects` belong to. */
export async function rewardOf(
  effects: Effects,
  record: RunView,
  outcome: Outcome,
  grade: Grade,
): Promise<Reward> {
  const conducted = agentOf(record.settings)?.kind === "conductor";
  if (grade.score !== undefined) {
    const verdict = { score: grade.score, reason: grade.reason };
    return conducted ? rewardWhole(record, verdict) : { value: verdict.score, ...verdict };
  }
  const inspect = inspectionOf(effects, record, grade);
  const assess = async (output: Json, round?: number): Promise<Verdict> => {
    if (inspect) return inspect(round);
    const { judge: endpoint, tests, check = "exact", answer = null } = grade;
    if (endpoint !== undefined) {
      const earlier = effects
        .history(RUNS_RECALLED, record.firstSeq)
        .filter(({ completed }) => completed)
        .take(EXCHANGES_SHOWN)
        .toArray()
        .reverse();
      const activity = await effects.activity(record, round);
      const now = record.settings.now ?? new Date(record.queuedAt).toISOString();
      const evidence = { input: record.input, now, earlier, activity, output, round };
      return judge(effects, endpoint, grade, evidence);
    }
    if (tests === undefined) return checkAnswer(check, answer, output);
    return effects.compute((sandbox) => runTests(tests, output, sandbox));
  };
  const rewardAnswer = async (): Promise<Reward> => {
    const verdict =
      "error" in outcome ? verdictOnFailure(outcome.error) : await assess(outcome.output);
    return { value: verdict.score, ...verdict };
  };
  const reward = await (conducted
    ? rewardRounds(record, "error" in outcome ? outcome.error : null, assess)
    : rewardAnswer());
  // A run that failed by its own fault scores 0 whatever it did, but what it did is still of use.
  if (inspect && reward.score === 0) reward.reason = (await inspect()).reason ?? reward.reason;
  return grade.judge === undefined ? reward : { ...reward, usage: effects.record.judgeUsage };
}
