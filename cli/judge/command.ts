import type { Command } from "commander";
import { withConnection } from "../connection.ts";
import { wholeNumber } from "../options.ts";
import { JUDGES, judgeNames } from "./names.ts";

export function addJudgeCommand(program: Command): void {
  withConnection(program.command("judge"))
    .description("Measure how well a judge tells right runs from wrong ones.")
    .argument("[file]", "scored runs, as JSON Lines (default: the tenant's graded runs)")
    .requiredOption("--judge <endpoint>", "the model that judges")
    .option("--judges <names>", `the ways to judge (default: ${JUDGES.join(",")})`, judgeNames)
    .option("--agent <name>", "only this agent's runs")
    .option("--rubrics <file>", "a task file, whose rubrics are used for the runs of its tasks")
    .option(
      "--limit <number>",
      "runs to judge, half of them right if possible",
      wholeNumber(2, 100_000),
      200,
    )
    .option("--concurrency <number>", "runs at once", wholeNumber(1, 256), 4)
    .option("--out <folder>", "where the scores are kept", "evals/judge")
    .option("--fresh", "judge everything again, without the folder's earlier scores")
    .option("--json", "print the report as JSON, not as a table")
    .action(async (file, options) => (await import("./measure.ts")).measureJudge(file, options));
}
