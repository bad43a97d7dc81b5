import * as z from "zod";
import { RunLimits, VersionNumber } from "./agent-fields.ts";
import { CallbackConfig } from "./callbacks.ts";
import { ErrorBody } from "./errors.ts";
import { FILE_LIMITS, FileName } from "./files.ts";
import { Grade, Reward } from "./grades.ts";
import { Json } from "./json.ts";
import { Name, UserId } from "./names.ts";
import { OutputSchema } from "./output-schema.ts";
import { ToolCall } from "./servers.ts";
import { TimeZone } from "./time-zones.ts";
import { Usage } from "./usage.ts";
import { Wait } from "./waits.ts";

export const CONTEXT_CHARACTERS = 100_000;
const METADATA_LIMITS = { labels: 32, valueCharacters: 512 } as const;

export const Metadata = z
  .record(
    z.string().regex(/^[^\p{Cc}\p{Cs}=]{1,64}$/u, "use 1 to 64 printable characters other than ="),
    z.union([z.string().max(METADATA_LIMITS.valueCharacters), z.number(), z.boolean()]),
  )
  .refine((labels) => Object.keys(labels).length <= METADATA_LIMITS.labels, {
    error: `give at most ${METADATA_LIMITS.labels} labels`,
  });
export type Metadata = z.infer<typeof Metadata>;

export const RunRequest = z.strictObject({
  agent: Name.describe("The agent's name."),
  agent_version: VersionNumber.optional().describe(
    "The version of the agent, for this run only. By default the live one, or the session's candidate.",
  ),
  input: z.string().describe("The task."),
  files: z
    .array(FileName)
    .max(FILE_LIMITS.attachments)
    .optional()
    .describe("The names of files of the session to attach to the task. Upload them first."),
  user: UserId.optional().describe(
    "The end user whom it is for. A session belongs to the user of its first run: later runs and workers inherit that user, and may name no other.",
  ),
  timezone: TimeZone.optional().describe(
    "The user's IANA time zone. The model is told the time there, and it is Python's local time. Later runs of the session and workers inherit it.",
  ),
  context: z
    .string()
    .max(CONTEXT_CHARACTERS)
    .optional()
    .describe(
      'What the app knows, such as the user\'s name and plan. The model reads it as data. Later runs of the session and workers inherit it, and `""` clears it.',
    ),
  output_schema: OutputSchema.optional().describe(
    "A JSON Schema for `output`, in place of the agent's.",
  ),
  metadata: Metadata.optional().describe(
    "Your own labels to search by: up to 32 texts, numbers or booleans. No model sees them.",
  ),
  background: z
    .boolean()
    .default(false)
    .describe("Reply at once with 202. Otherwise the reply comes when the run ends or waits."),
  if_busy: z
    .enum(["queue", "reject", "interrupt"])
    .default("queue")
    .describe(
      "What to do if the session has a run under way: wait in line, answer 409, or cancel what is there.",
    ),
  callback: CallbackConfig.optional().describe(
    "Where to post a signed webhook when the run ends or waits.",
  ),
  policy: z
    .literal("external")
    .optional()
    .describe("You write the model's replies yourself, as training does."),
  workers: z
    .array(z.int().min(0))
    .min(1)
    .max(64)
    .optional()
    .describe("Narrows a conductor's workers to those at these positions."),
  limits: RunLimits.optional().describe("Lowers the agent's own caps."),
  grade: Grade.refine(({ score }) => score === undefined, {
    path: ["score"],
    error: "a score is for a run that has ended: send it to that run's /grade",
  })
    .optional()
    .describe("How to score the run. The result is the run's `reward`."),
  setup: ToolCall.optional().describe(
    "A tool that Baton calls before the first turn, to prepare a test.",
  ),
  now: z.iso
    .datetime({ offset: true, error: "give a time with its offset, such as 2026-03-01T09:00:00Z" })
    .optional()
    .describe(
      "The current time as the agent sees it, in ISO 8601 with an offset. Workers inherit it.",
    ),
  read_only: z
    .union([z.boolean(), z.literal("unless_denied")])
    .optional()
    .describe(
      'Fails the run before its first call to a tool that is not marked read-only. With `"unless_denied"`, a call that needs approval asks first, and a denial lets the run go on. Workers inherit it.',
    ),
});
export type RunRequest = z.infer<typeof RunRequest>;

export const RunStatus = z.enum([
  "queued",
  "running",
  "waiting",
  "completed",
  "failed",
  "cancelled",
]);
export type RunStatus = z.infer<typeof RunStatus>;

export const Run = z.object({
  id: z.string(),
  session: z.string(),
  agent: z.string(),
  agent_version: z
    .int()
    .nullable()
    .describe("Null for Baton's own agents, and for a run that is older than versions."),
  user: z.string().nullable(),
  input: z.string(),
  metadata: Metadata,
  status: RunStatus,
  output: Json,
  files: z.array(z.string()).describe("The names of the files that it has written."),
  error: ErrorBody.nullable(),
  waiting_for: z.array(Wait),
  usage: Usage,
  reward: Reward.nullable(),
  created_at: z.iso.datetime(),
  ended_at: z.iso.datetime().nullable(),
  trace_id: z.string().optional().describe("Its OpenTelemetry trace, if it has one."),
});
export type Run = z.infer<typeof Run>;

export function hasEnded(status: RunStatus): boolean {
  return status === "completed" || status === "failed" || status === "cancelled";
}

export const Variable = z.object({ name: z.string(), type: z.string(), preview: z.string() });
export type Variable = z.infer<typeof Variable>;

export const SessionState = z.object({
  name: z.string(),
  /** Of the run whose turn it is. */
  status: z.enum(["idle", "running", "waiting"]),
  last_seq: z.int(),
  updated_at: z.string(),
});
export type SessionState = z.infer<typeof SessionState>;
