import type { RunFigures } from "../../client/index.ts";
import { dollars, elapsed, percent, short, whole } from "../format.ts";
import { roundStep } from "../parts/bars.tsx";
import type { Query } from "../route.ts";

/** One plot of the overview, and one column of its tables. */
export interface Measure {
  title: string;
  /** Null if it is not known. */
  text(figures: RunFigures): string | null;
  note(figures: RunFigures): string;
  /** One for each paint. */
  values(figures: RunFigures): (number | null)[];
  paints: string[];
  axis: { format(value: number): string; step?(most: number): number; top?: number };
  /** Which of a bar's runs a click on it lists. */
  filter?: Query;
}

const ended = ({ completed, failed }: RunFigures) => completed + failed;
const shareOf = (part: number, all: number) => (all > 0 ? part / all : null);
const ifKnown = (value: number | null, format: (value: number) => string) =>
  value === null ? null : format(value);

const TIME_UNITS = [
  [3_600_000, "h"],
  [60_000, "min"],
  [1000, "s"],
  [1, "ms"],
] as const;
const unitOf = (ms: number) => TIME_UNITS.find(([unit]) => ms >= 2 * unit) ?? TIME_UNITS[3];

export const MEASURES: Measure[] = [
  {
    title: "Runs",
    text: ({ runs }) => whole(runs),
    note: ({ completed, cancelled }) =>
      `${whole(completed)} completed, ${whole(cancelled)} cancelled`,
    values: ({ runs }) => [runs],
    paints: ["measured"],
    axis: { format: short },
  },
  {
    title: "Failures",
    text: ({ failed }) => whole(failed),
    note: (figures) =>
      `${percent(shareOf(figures.failed, ended(figures)) ?? 0)} of those that completed or failed`,
    values: ({ failed }) => [failed || null],
    paints: ["failing"],
    axis: { format: short },
    filter: { status: "failed" },
  },
  {
    title: "Cost",
    text: ({ cost, unpriced }) =>
      cost === null ? "No price" : `${unpriced > 0 ? "≥ " : ""}${dollars(cost)}`,
    note: ({ tokens, unpriced }) =>
      `${short(tokens)} tokens${unpriced > 0 ? `; runs with no price: ${whole(unpriced)}` : ""}`,
    values: ({ cost }) => [cost],
    paints: ["measured"],
    axis: { format: dollars, step: (most) => roundStep(most / 4) },
  },
  {
    title: "Median time",
    text: ({ duration_ms }) => duration_ms && elapsed(duration_ms.median),
    note: ({ duration_ms }) =>
      duration_ms
        ? `95% within ${elapsed(duration_ms.p95)} (pale), waits included`
        : "No run has ended",
    values: ({ duration_ms }) => [duration_ms?.p95 ?? null, duration_ms?.median ?? null],
    paints: ["estimate", "measured"],
    axis: {
      format: (ms) =>
        ms === 0 ? "0" : `${Number((ms / unitOf(ms)[0]).toFixed(1))} ${unitOf(ms)[1]}`,
      step: (most) => Math.max(1, unitOf(most)[0] * roundStep(most / unitOf(most)[0] / 4)),
    },
  },
  {
    title: "Finished alone",
    text: ({ share_alone }) => ifKnown(share_alone, percent),
    note: ({ escalated }) => `Completed with no larger model; ${whole(escalated)} escalated`,
    values: ({ share_alone }) => [share_alone],
    paints: ["passing"],
    axis: { format: percent, step: () => 0.25, top: 1 },
    filter: { status: "completed", escalated: "false" },
  },
  {
    title: "Mean score",
    text: ({ score }) => ifKnown(score, (mean) => mean.toFixed(2)),
    note: ({ graded }) => `${whole(graded)} graded`,
    values: ({ score }) => [score],
    paints: ["passing"],
    axis: { format: (score) => score.toFixed(2), step: () => 0.25, top: 1 },
    filter: { min_score: 0 },
  },
];
