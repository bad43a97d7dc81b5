import * as z from "zod";
import { DayOrTime, RunPage, RunQuery } from "./run-search.ts";
import { TimeZone } from "./time-zones.ts";
import { VersionParam } from "./versions.ts";

export const SUMMARY_LIMITS = { runs: 250_000, rows: 2_000, comparedRuns: 50_000 } as const;

export const SummaryQuery = z
  .object({
    by: z.enum(["hour", "day", "agent", "version"]).default("day").describe("What a row is for."),
    agent: RunQuery.shape.agent,
    agent_version: RunQuery.shape.agent_version,
    since: DayOrTime.optional().describe("Created at or after this time, or on or after this day."),
    until: DayOrTime.optional().describe("Created before this time, or on or before this day."),
    timezone: TimeZone.default("UTC").describe("The IANA zone whose days and hours are meant."),
  })
  .refine(({ by, agent }) => by !== "version" || agent?.length === 1, {
    path: ["agent"],
    error: "each agent has its own versions, so name one",
  });
export type SummaryQuery = z.infer<typeof SummaryQuery>;

export const RunFigures = z.object({
  runs: z.int().describe("All of them, with those that have not ended."),
  completed: z.int(),
  failed: z.int(),
  cancelled: z.int(),
  escalated: z.int().describe("The runs in which a larger model took over, also from a worker."),
  completed_alone: z
    .int()
    .describe("The runs that completed without that, but for the gateway's cells."),
  share_alone: z
    .number()
    .nullable()
    .describe("Their share of the agents' runs that completed or failed."),
  graded: z.int(),
  score: z.number().nullable().describe("The mean of the graded runs."),
  cost: z
    .number()
    .nullable()
    .describe("Dollars in all, at endpoints that have a price. Null if only others were used."),
  unpriced: z.int().describe("The runs whose cost is not wholly known, for lack of a price."),
  tokens: z.int().describe("Input and output tokens in all."),
  duration_ms: z
    .object({ mean: z.number(), median: z.number(), p95: z.number() })
    .nullable()
    .describe("From creation to end, waits included, of the runs that completed or failed."),
});
export type RunFigures = z.infer<typeof RunFigures>;

const coverage = {
  truncated_at: z.iso
    .datetime()
    .optional()
    .describe("A limit was reached, so runs from before this time are not counted."),
  incomplete: RunPage.shape.incomplete,
};

export const RunSummary = z.object({
  data: z
    .array(
      z.object({
        key: z
          .string()
          .describe(
            "An hour's start in UTC, a day as YYYY-MM-DD, an agent's name, or a version's number or \"none\".",
          ),
        ...RunFigures.shape,
      }),
    )
    .describe("In ascending order. A key with no runs has no row."),
  total: RunFigures,
  ...coverage,
});
export type RunSummary = z.infer<typeof RunSummary>;

export const ComparisonQuery = z.object({
  baseline: VersionParam.optional().describe("By default the live version."),
  candidate: VersionParam.optional().describe("By default the agent's candidate."),
  since: RunQuery.shape.since,
  until: RunQuery.shape.until,
});
export type ComparisonQuery = z.infer<typeof ComparisonQuery>;

export const Measure = z.object({
  baseline: z.number().nullable(),
  candidate: z.number().nullable(),
  difference: z
    .object({ mean: z.number(), low: z.number(), high: z.number() })
    .nullable()
    .describe("The candidate's less the baseline's, with its 95% confidence interval."),
  verdict: z
    .enum(["better", "worse", "unclear", "too_few", "unknown"])
    .describe(
      "Of the candidate. `unclear`: the interval includes 0. `too_few`: it needs more sessions. `unknown`: nothing was graded, or a price is missing.",
    ),
});
export type Measure = z.infer<typeof Measure>;

const Side = z.object({ version: z.int(), sessions: z.int(), runs: z.int() });

export const Comparison = z.object({
  baseline: Side,
  candidate: Side,
  randomized: z
    .boolean()
    .describe(
      "Whether a candidate's share split the sessions. Otherwise these are the hours in which both versions ran, and their tasks may differ.",
    ),
  since: z.iso.datetime().nullable().describe("When the first run that counts was created."),
  until: z.iso.datetime().nullable().describe("When the last was."),
  score: Measure.describe("The mean score."),
  failures: Measure.describe("The share of runs that failed."),
  cost: Measure.describe("Dollars for a run."),
  duration_ms: Measure.describe("The time for a run."),
  ...coverage,
});
export type Comparison = z.infer<typeof Comparison>;
