import * as z from "zod";
import { VersionNumber } from "./agent-fields.ts";
import { JsonObject } from "./json.ts";
import { Name } from "./names.ts";
import { Run } from "./runs.ts";

export const REPLAY_LIMITS = {
  /** Of a run's calls, and of the runs before it. Each has to fit in a message between objects. */
  characters: 8_000_000,
  earlierEvents: 20_000,
  earlierCells: 200,
  /** In each of a report's lists. */
  listedChanges: 100,
} as const;

export const ReplayRequest = z.strictObject({
  session: Name.describe("The session of the past run."),
  run: z.string().min(1).max(200).describe("The past run's id. It must have completed or failed."),
  agent: Name.optional().describe("The candidate. By default it is the past run's agent."),
  agent_version: VersionNumber.optional().describe(
    "The candidate's version. By default it is the live one.",
  ),
  keep_going: z
    .boolean()
    .default(false)
    .describe(
      "A call or question that the past run did not make gets an error, and the candidate goes on. Otherwise the replay stops there.",
    ),
  background: z
    .boolean()
    .default(false)
    .describe("Reply at once with 202. Otherwise the reply comes when the replay has ended."),
});
export type ReplayRequest = z.infer<typeof ReplayRequest>;

export const ReplayedCall = z.object({
  server: z.string(),
  tool: z.string(),
  arguments: JsonObject,
  error: z
    .string()
    .optional()
    .describe("The code of its error or denial. `not_recorded` if the past run had no such call."),
});
export type ReplayedCall = z.infer<typeof ReplayedCall>;

export const Difference = z.object({
  kind: z.enum([
    "change",
    "approval",
    "order",
    "outcome",
    "answer",
    "read",
    "question",
    "no_result",
    "interrupted",
  ]),
  message: z.string(),
  original: ReplayedCall.optional(),
  candidate: ReplayedCall.optional(),
});
export type Difference = z.infer<typeof Difference>;

export const ReplayVerdict = z.enum(["same", "other_answer", "different", "inconclusive"]);
export type ReplayVerdict = z.infer<typeof ReplayVerdict>;

const Side = Run.extend({
  seconds: z
    .number()
    .nullable()
    .describe("How long it worked, less the time that tools and people took. Null until it ends."),
});

export const ReplayChanges = z.object({
  missing: z.array(ReplayedCall).describe("Only the past run made these."),
  extra: z.array(ReplayedCall).describe("Only the candidate would have made these."),
  other_arguments: z.array(z.object({ original: ReplayedCall, candidate: ReplayedCall })),
  not_reached: z
    .array(ReplayedCall)
    .describe("The past run made these, and the candidate was stopped before it could."),
  clipped: z.boolean().describe("A list was cut short."),
});
export type ReplayChanges = z.infer<typeof ReplayChanges>;

export const Replay = z.object({
  id: z.string().describe("Also the name of the session that the candidate runs in."),
  verdict: ReplayVerdict.nullable().describe("Null until the candidate has ended."),
  first_difference: Difference.nullable(),
  changes: ReplayChanges,
  original: Side,
  candidate: Side,
  warnings: z.array(z.string()).describe("How the candidate's situation may have differed."),
});
export type Replay = z.infer<typeof Replay>;
