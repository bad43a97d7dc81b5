import { totalTokens, type Usage } from "../../src/api/usage.ts";
import { NO_PRICE, points } from "../format.ts";
import { count } from "../terminal.ts";
import type { Report, Summary } from "./report.ts";
import type { Estimate } from "./statistics.ts";

const NONE = "-";

const signed = (share: number) => (share > 0 ? "+" : "") + points(share);
const dollars = (cost: number) =>
  cost === 0 ? NO_PRICE : `$${cost.toLocaleString("en", { maximumSignificantDigits: 3 })}`;
const whole = (amount: number) => Math.round(amount).toLocaleString("en");

export const spent = (usage: Usage): string =>
  `${whole(totalTokens(usage))} tokens${usage.cost > 0 ? ` and ${dollars(usage.cost)}` : ""}`;

/** What a run takes, on average. */
export const MEASURES = [
  { name: "turns", title: "Turns", show: (turns: number) => turns.toFixed(1) },
  { name: "tokens", title: "Tokens", show: whole },
  { name: "cost", title: "Cost", show: dollars },
  { name: "seconds", title: "Time", show: (seconds: number) => `${seconds.toFixed(2)} s` },
] as const;

/** What a reader of the table must know, a line for each. */
export function notesOf({ agents, runs }: Report): string[] {
  const notes = agents.flatMap(({ agent, unranked }) =>
    unranked ? `${agent} is not ranked. ${unranked}` : [],
  );
  const denied = runs.filter((run) => run.denied).length;
  if (denied === 0) return notes;
  return [...notes, `In ${count(denied, "run")}, a call was denied. --approve allows such calls.`];
}

/** The summary as rows of text, under their header. */
export function cellsOf({ agents }: Report): string[][] {
  const compared = agents.length > 1;
  const interval = (estimate: Estimate | null, show: (share: number) => string) =>
    estimate ? `${show(estimate.mean)} (${show(estimate.low)} to ${show(estimate.high)})` : NONE;
  const rowOf = (summary: Summary) => [
    summary.agent,
    summary.unranked ? "not ranked" : interval(summary.score, points),
    ...(compared ? [interval(summary.difference, signed)] : []),
    whole(summary.runs),
    whole(summary.unscored),
    ...MEASURES.map(({ name, show }) => (summary[name] === null ? NONE : show(summary[name]))),
  ];
  const header = [
    "Agent",
    "Score % (95% interval)",
    ...(compared ? ["Against the first"] : []),
    "Runs",
    "No score",
  ];
  return [[...header, ...MEASURES.map(({ title }) => title)], ...agents.map(rowOf)];
}
