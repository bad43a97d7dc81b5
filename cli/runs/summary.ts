import { type Command, Option } from "commander";
import type { RunFigures, SummaryQuery } from "../../client/index.ts";
import { type ConnectionOptions, connect, withConnection } from "../connection.ts";
import { dollars, orDash, score, seconds } from "../format.ts";
import { print, printJson, table, tell } from "../terminal.ts";
import { periodOf, withPeriod } from "./period.ts";
import { tellGaps } from "./search.ts";

type Options = ConnectionOptions & SummaryQuery & { json?: boolean };

export function addSummaryCommand(program: Command): void {
  withConnection(withPeriod(program.command("summary"), "--timezone"))
    .description("Add up runs: how many, how they ended, their score, cost and time.")
    .addOption(
      new Option("--by <key>", "what a row is for")
        .choices(["hour", "day", "agent", "version"])
        .default("day"),
    )
    .option("--agent <names>", "one agent, or several with commas between")
    .option("--timezone <zone>", "whose days and hours (default: this machine's)")
    .option("--json", "print the summary as JSON")
    .action(summary);
}

async function summary(options: Options): Promise<void> {
  const { by, agent } = options;
  const { timezone = Intl.DateTimeFormat().resolvedOptions().timeZone } = options;
  const found = await connect(options).summarizeRuns({ by, agent, timezone, ...periodOf(options) });
  tellGaps(found);
  if (options.json) return printJson(found);
  if (found.data.length === 0) return tell("No run matches.");
  const label = (key: string) =>
    by === "hour" ? new Date(key).toLocaleString("sv", { timeZone: timezone }).slice(0, -3) : key;
  const row = (key: string, figures: RunFigures) => [
    key,
    ...[figures.runs, figures.completed, figures.failed, figures.escalated].map(String),
    orDash(figures.score, score),
    (figures.cost && figures.unpriced ? ">" : "") + orDash(figures.cost, dollars),
    orDash(figures.duration_ms?.median, seconds),
  ];
  const heads = ["RUNS", "COMPLETED", "FAILED", "ESCALATED", "SCORE", "COST", "MEDIAN TIME"];
  const rows = found.data.map((figures) => row(label(figures.key), figures));
  print(table([[String(by).toUpperCase(), ...heads], ...rows, row("Total", found.total)], 1));
}
