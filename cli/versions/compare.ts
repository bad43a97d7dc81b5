import type { ComparisonQuery, Measure } from "../../client/index.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { dollars, type Format, orDash, percent, score, seconds, timestamp } from "../format.ts";
import { periodOf } from "../runs/period.ts";
import { tellGaps } from "../runs/search.ts";
import { print, printJson, table } from "../terminal.ts";

type Options = ConnectionOptions & Pick<ComparisonQuery, "since" | "until"> & { json?: boolean };

export async function compare(agent: string, versions: ComparisonQuery, options: Options) {
  const found = await connect(options).compareVersions(agent, {
    ...versions,
    ...periodOf(options),
  });
  tellGaps(found);
  if (options.json) return printJson(found);
  const sides = [found.baseline, found.candidate];
  if (found.since === null) {
    return print(
      "The two versions have no finished runs from the same period, so it is too early to tell.",
    );
  }
  const period = [found.since, found.until].map(timestamp).join(" to ");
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
    ...[baseline, candidate].map((value) => orDash(value, format)),
    difference
      ? `${signed(difference.mean)} (${signed(difference.low)} to ${signed(difference.high)})`
      : "",
    verdict === "better" || verdict === "worse" ? verdict : words[verdict],
  ];
}
