import type {
  Comparison,
  ComparisonQuery,
  Measure,
  RunFigures,
  SummaryQuery,
} from "../../client/index.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { print, printJson, table, tell } from "../terminal.ts";
import { percent } from "./read.ts";

type Options = ConnectionOptions & SummaryQuery & { json?: boolean };
type Format = (value: number) => string;

const score: Format = (value) => value.toFixed(2);
const dollars: Format = (value) => `$${value.toFixed(value >= 1 ? 2 : value >= 0.001 ? 4 : 6)}`;
const seconds: Format = (ms) => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 0)} s`;
const shown = (value: number | null | undefined, format: Format) =>
  typeof value === "number" ? format(value) : "-";

export async function compare(agent: string, versions: ComparisonQuery, options: Options) {
  const { since, until } = options;
  const found = await connect(options).compareVersions(agent, { ...versions, since, until });
  tellGaps(found);
  if (options.json) return printJson(found);
  const sides = [found.baseline, found.candidate];
  if (found.since === null) {
    return print(
      "The two versions have no finished runs from the same period, so it is too early to tell.",
    );
  }
  const period = [found.since, found.until].map((time) => time?.replace(/\.\d+/, "")).join(" to ");
  print(
    found.randomized
      ? `Sessions that were split at random, from ${period}.`
      : `The hours in which both ran, from ${period}. Their tasks may differ.`,
  );
  print(
    table([
      ["", ...sides.map(({ version }) => `VERSION ${version}`), "DIFFERENCE (95% INTERVAL)"],
      ["Sessions", ...sides.map(({ sessions }) => String(sessions))],
      ["Runs", ...sides.map(({ runs }) => String(runs))],
      ["Score", ...cells(found.score, score, "none graded")],
      ["Failures", ...cells(found.failures, percent)],
      ["Cost a run", ...cells(found.cost, dollars, "a price is missing")],
      ["Time a run", ...cells(found.duration_ms, seconds)],
    ]),
  );
}

function cells(
  { baseline, candidate, difference, verdict }: Measure,
  format: Format,
  unknown = "",
) {
  const signed = (value: number) => (value < 0 ? "-" : "+") + format(Math.abs(value));
  const words = { unknown, too_few: "too few sessions to tell", unclear: "no clear difference" };
  return [
    ...[baseline, candidate].map((value) => shown(value, format)),
    difference
      ? `${signed(difference.mean)} (${signed(difference.low)} to ${signed(difference.high)})`
      : "",
    verdict === "better" || verdict === "worse" ? verdict : words[verdict],
  ];
}

export async function summary(options: Options): Promise<void> {
  const { by, agent, since, until } = options;
  const { timezone = Intl.DateTimeFormat().resolvedOptions().timeZone } = options;
  const found = await connect(options).summarizeRuns({ by, agent, since, until, timezone });
  tellGaps(found);
  if (options.json) return printJson(found);
  if (found.data.length === 0) return tell("No run matches.");
  const label = (key: string) =>
    by === "hour" ? new Date(key).toLocaleString("sv", { timeZone: timezone }).slice(0, -3) : key;
  const row = (key: string, figures: RunFigures) => [
    key,
    ...[figures.runs, figures.completed, figures.failed, figures.escalated].map(String),
    shown(figures.score, score),
    (figures.cost && figures.unpriced ? ">" : "") + shown(figures.cost, dollars),
    shown(figures.duration_ms?.median, seconds),
  ];
  const heads = ["RUNS", "COMPLETED", "FAILED", "ESCALATED", "SCORE", "COST", "MEDIAN TIME"];
  const rows = found.data.map((figures) => row(label(figures.key), figures));
  print(table([[String(by).toUpperCase(), ...heads], ...rows, row("Total", found.total)], 1));
}

function tellGaps({ incomplete, truncated_at }: Pick<Comparison, "incomplete" | "truncated_at">) {
  if (incomplete) tell("Older runs are still being indexed, so some may be missing.");
  if (truncated_at) tell(`A limit was reached, so runs from before ${truncated_at} are left out.`);
}
