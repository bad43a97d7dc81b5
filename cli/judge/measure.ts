import type { Baton, JudgmentRequest } from "../../client/index.ts";
import { GENERAL_RUBRIC, GENERAL_WEIGHTS } from "../../src/api/general-rubric.ts";
import type { Grade } from "../../src/api/grades.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { forEach, patiently } from "../eval/batch.ts";
import { endpointVersion, hashOf } from "../eval/plan.ts";
import { readTasks } from "../eval/tasks.ts";
import { count, print, printJson, tell } from "../terminal.ts";
import { type LabelledRun, labelledRuns } from "./labelled.ts";
import { JUDGES, type JudgeName } from "./names.ts";
import { reportOf, reportText } from "./report.ts";
import { Scores } from "./scores.ts";

interface Options extends ConnectionOptions {
  judge: string;
  judges?: JudgeName[];
  agent?: string;
  rubrics?: string;
  limit: number;
  concurrency: number;
  out: string;
  fresh?: boolean;
  json?: boolean;
}

const GENERAL = { rubric: GENERAL_RUBRIC, weights: GENERAL_WEIGHTS };
const MAX_FAILURES_IN_A_ROW = 5;

interface Judgment {
  key: string;
  judge: JudgeName;
  request: JudgmentRequest;
}

export async function measureJudge(file: string | undefined, options: Options): Promise<void> {
  const { judge: model, judges = JUDGES } = options;
  const baton = connect(options);
  const version = await endpointVersion(baton, model);
  const runs = await labelledRuns(baton, file, options);
  const own = options.rubrics ? rubricsIn(options.rubrics, model, runs) : undefined;
  const scores = new Scores(options.out, options.fresh);

  const judgmentOf = ({ input, run }: LabelledRun, judge: JudgeName): Judgment => {
    const { rubric, weights } = own?.get(input.trim()) ?? GENERAL;
    const scoring = judge === "yes-no" ? ("yes_no" as const) : undefined;
    const request = { model, run, ...(judge !== "generic" && { rubric, weights, scoring }) };
    return { key: hashOf([request, version]), judge, request };
  };
  const work = runs
    .map((run) => ({
      run,
      lacking: judges.map((judge) => judgmentOf(run, judge)).filter(({ key }) => !scores.get(key)),
    }))
    .filter(({ lacking }) => lacking.length > 0);
  const judgeRun = runJudger(baton, scores);
  const progress = {
    label: "runs",
    concurrency: options.concurrency,
    done: runs.length - work.length,
  };
  await forEach(work, progress, ({ run, lacking }) => judgeRun(run, lacking));

  const report = reportOf(
    runs,
    judges.map((judge) => [judge, runs.map((run) => scores.get(judgmentOf(run, judge).key))]),
  );
  if (options.json) printJson(report);
  else print(reportText(report));
  tell(`Each score and its reasons are in ${scores.file}.`);
}

/** A run's judgments go one after another, so that the endpoint reads its record once. */
function runJudger(baton: Baton, scores: Scores) {
  const failuresInARow = new Map<JudgeName, number>();
  return async ({ name, right }: LabelledRun, judgments: Judgment[]): Promise<void> => {
    for (const { key, judge, request } of judgments) {
      const reward = await patiently(() => baton.judge(request));
      const failures = reward.score === null ? (failuresInARow.get(judge) ?? 0) + 1 : 0;
      failuresInARow.set(judge, failures);
      if (failures === 0) scores.add({ key, run: name, right, judge, reward });
      else if (failures < MAX_FAILURES_IN_A_ROW)
        tell(`${name}, ${judge}: ${reward.error?.message}`);
      else {
        throw new CliError(
          `The ${judge} judge gave no score ${failures} times in a row. ${reward.error?.message}\nThe same command goes on from here.`,
        );
      }
    }
  };
}

/** By the task's text. */
function rubricsIn(file: string, judge: string, runs: LabelledRun[]): Map<string, Grade> {
  const tasks = readTasks(file, { judge }).filter(({ grade }) => grade.rubric);
  const grades = new Map(tasks.map(({ input, grade }) => [input, grade]));
  const without = runs.filter(({ input }) => !grades.has(input.trim())).length;
  if (without > 0)
    tell(`${file} has no rubric for ${count(without, "run")}. The general one is used.`);
  return grades;
}
