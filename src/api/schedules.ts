import * as z from "zod";
import { CallbackConfig } from "./callbacks.ts";
import { ErrorBody } from "./errors.ts";
import { Name, UserId } from "./names.ts";
import { Metadata, RunRequest, RunStatus } from "./runs.ts";
import { TimeZone } from "./time-zones.ts";

/** Baton adds `schedule` and `due_at` to each run's. */
const ScheduleMetadata = Metadata.refine(
  (labels) => !("schedule" in labels || "due_at" in labels),
  'Baton sets "schedule" and "due_at" itself, so use other names',
).refine(
  (labels) => Metadata.safeParse({ ...labels, schedule: "", due_at: "" }).success,
  "give at most 30 labels, since Baton adds two",
);

/** All that a run takes, but for how it is answered and what only tests and training use. */
const ScheduledRequest = RunRequest.omit({
  background: true,
  policy: true,
  setup: true,
  grade: true,
  now: true,
});

/** Starts a run of an agent at each due time. */
export const ScheduleConfig = ScheduledRequest.extend({
  agent: Name.describe("The agent to run. It cannot be deleted while the schedule names it."),
  cron: z
    .string()
    .max(500)
    .describe(
      "When to run: minute, hour, day of the month, month and day of the week, such as `0 9 * * MON`. A sixth field, in front, is the second.",
    ),
  timezone: TimeZone.optional().describe(
    "The IANA zone whose clock `cron` reads, such as `Europe/Oslo`. It is each run's `timezone` too. By default UTC.",
  ),
  input: z
    .string()
    .max(100_000)
    .regex(/\S/, "give the task")
    .describe("The task of each run, of up to 100,000 characters."),
  user: UserId.optional().describe(
    "The end user whom each run is for. Deleting the user deletes the schedule.",
  ),
  metadata: ScheduleMetadata.optional().describe(
    "Up to 30 labels for each run, beside `schedule` and `due_at`.",
  ),
  session: Name.optional().describe("One session for all the runs. By default each has its own."),
  overlap: z
    .enum(["skip", "allow"])
    .default("skip")
    .describe("Whether a due time starts a run while the schedule's last run has not ended."),
  callback: CallbackConfig.optional().describe(
    "Where to report each run. Replies show only a masked `url`.",
  ),
});
export type ScheduleConfig = z.infer<typeof ScheduleConfig>;

const due_at = z.iso.datetime().describe("The due time that it was for.");

export const Schedule = z.object({
  name: z.string(),
  ...ScheduleConfig.shape,
  callback: z.object({ url: z.string() }).optional(),
  next_run_at: z.iso
    .datetime()
    .nullable()
    .describe("The next due time. It is in the past while a refused run is being tried again."),
  last_run: z
    .object({
      id: z.string(),
      session: z.string(),
      due_at,
      status: RunStatus.nullable().describe("Null once its session is deleted."),
    })
    .nullable()
    .describe("The latest run that it started."),
  last_error: ErrorBody.extend({ due_at })
    .nullable()
    .describe("Why a due time started no run. The next run that starts clears it."),
});
export type Schedule = z.infer<typeof Schedule>;
