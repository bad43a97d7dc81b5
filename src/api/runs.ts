import * as z from "zod";
import { RunLimits } from "./agent-fields.ts";
import { CallbackConfig } from "./callbacks.ts";
import { ErrorBody } from "./errors.ts";
import { Grade, Reward } from "./grades.ts";
import { Json } from "./json.ts";
import { Name } from "./names.ts";
import { ToolCall } from "./servers.ts";
import { Usage } from "./usage.ts";
import { Wait } from "./waits.ts";

export const RunRequest = z.strictObject({
  agent: Name,
  input: z.string(),
  background: z.boolean().default(false),
  if_busy: z.enum(["queue", "reject", "interrupt"]).default("queue"),
  callback: CallbackConfig.optional(),
  policy: z.literal("external").optional(),
  /** Narrows a conductor's pool, by position in the agent's list. */
  workers: z.array(z.int().min(0)).min(1).max(64).optional(),
  /** Lowers the agent's own caps. */
  limits: RunLimits.optional(),
  grade: Grade.refine(({ score }) => score === undefined, {
    path: ["score"],
    error: "a score is for a run that has ended: send it to that run's /grade",
  }).optional(),
  /** Called before the first turn, to put the task's world in its starting state. */
  setup: ToolCall.optional(),
  /** When the task is set, for one whose right answer depends on the date. */
  now: z.iso
    .datetime({ offset: true, error: "give a time with its offset, such as 2026-03-01T09:00:00Z" })
    .optional(),
  /**
   * Fails the run with `not_read_only` before its first call to a tool that may change things.
   * With "unless_denied", an approval is asked for first, and a denied call stops nothing.
   */
  read_only: z.union([z.boolean(), z.literal("unless_denied")]).optional(),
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
  status: RunStatus,
  output: Json,
  error: ErrorBody.nullable(),
  waiting_for: z.array(Wait),
  usage: Usage,
  reward: Reward.nullable(),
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
