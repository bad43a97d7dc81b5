import * as z from "zod";
import { tryParse } from "./json.ts";
import { Name, UserId } from "./names.ts";
import { Metadata, Run, RunStatus } from "./runs.ts";
import { VersionParam } from "./versions.ts";
import { Wait } from "./waits.ts";

const DAY = 86_400_000;

const WaitKind = z.enum(Wait.options.map(({ shape }) => shape.kind.value));

export const ListedRun = Run.extend({
  escalated: z
    .boolean()
    .describe("Whether a larger model took over from it, or from one of its workers."),
  open_waits: z
    .partialRecord(WaitKind, z.int())
    .optional()
    .describe("How many waits of each kind it has, if any, even those that are left out here."),
  clipped: z
    .boolean()
    .describe("Its input, output or waits are cut short here. Its session has them whole."),
});
export type ListedRun = z.infer<typeof ListedRun>;

export const RunPage = z.object({
  data: z.array(ListedRun),
  next: z.int().nullable().describe("What to pass as `after` for the next page. Null on the last."),
  incomplete: z
    .literal(true)
    .optional()
    .describe("Runs that an earlier release stored are still being indexed. Ask again shortly."),
});
export type RunPage = z.infer<typeof RunPage>;

const commas = <Item extends z.ZodType<unknown, string>>(item: Item) =>
  z
    .string()
    .transform((text) => text.split(","))
    .pipe(z.array(item).max(20));

/** A URL reads an offset's plus as a space. */
export const DayOrTime = z
  .string()
  .transform((text) => text.replace(/ (?=\d\d:\d\d$)/, "+"))
  .refine(
    (text) => z.union([z.iso.date(), z.iso.datetime({ offset: true })]).safeParse(text).success,
    "give a day, such as 2026-03-01, or a time with its offset, such as 2026-03-01T09:00:00Z",
  );

/** A day stands for its start in UTC, plus `dayOffset`. */
const time = (dayOffset: number) =>
  DayOrTime.transform((text) => Date.parse(text) + (text.includes("T") ? 0 : dayOffset));

const score = z.coerce.number().min(0).max(1);

export const RunQuery = z.object({
  status: commas(RunStatus).optional().describe("One status, or several with commas between."),
  agent: commas(z.string().min(1).max(128)).optional().describe("One agent, or several likewise."),
  waiting_for: commas(WaitKind)
    .optional()
    .describe("It has an open wait of one of these kinds, even if another part of it still runs."),
  agent_version: commas(VersionParam).optional().describe("One version, or several likewise."),
  user: UserId.optional(),
  session: Name.optional(),
  since: time(0).optional().describe("Created at or after this time, or on or after this day."),
  until: time(DAY).optional().describe("Created before this time, or on or before this day."),
  query: z
    .string()
    .max(500)
    .optional()
    .describe("Words that must all be in its input, output, error or metadata's values."),
  metadata: z
    .string()
    .transform((text): unknown => tryParse(text))
    .refine((value) => value !== undefined, 'give JSON, such as {"plan":"pro"}')
    .pipe(Metadata)
    .optional()
    .describe('Labels that it must have, as JSON: `{"plan":"pro"}`.'),
  min_score: score.optional(),
  max_score: score.optional(),
  graded: z.stringbool().optional().describe("Whether it has a score."),
  escalated: z.stringbool().optional(),
  error: z.string().max(64).optional().describe("Its error's code."),
  after: z.coerce.number().int().min(0).optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});
export type RunQuery = z.infer<typeof RunQuery>;
