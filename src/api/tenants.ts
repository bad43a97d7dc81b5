import * as z from "zod";
import { Name, UserId } from "./names.ts";
import type { RunStatus } from "./runs.ts";
import { Totals } from "./usage.ts";

const TenantLimits = z.strictObject({
  tokens_per_month: z
    .int()
    .min(0)
    .nullish()
    .describe("Input and output tokens in a calendar month, in UTC."),
  cost_per_month: z
    .number()
    .min(0)
    .nullish()
    .describe(
      "Dollars in such a month, at the `price` of each endpoint, including the tenant's own.",
    ),
  runs_per_minute: z
    .int()
    .min(0)
    .nullish()
    .describe("Runs accepted in the last 60 seconds, not counting workers' runs."),
});
export type TenantLimits = z.infer<typeof TenantLimits>;

/** What is left out stays as it is. */
export const TenantChange = z.strictObject({
  limits: TenantLimits.optional().describe(
    "A limit that is absent or null does not apply. 0 stops new runs.",
  ),
  retention_days: z
    .number()
    .positive()
    .max(36_500)
    .nullish()
    .describe("Sessions that were idle for this long are deleted. Null keeps them."),
});
export type TenantChange = z.infer<typeof TenantChange>;

export const NewTenant = TenantChange.extend({
  // A URL cannot hold these as a segment, so such a tenant could never be deleted.
  id: Name.refine((id) => id !== "." && id !== "..", "use more than dots").describe(
    "The tenant's name.",
  ),
});

export interface TenantSettings {
  limits: Record<keyof TenantLimits, number | null>;
  retention_days: number | null;
}

export const NewKey = z.strictObject({
  role: z
    .enum(["configure", "run"])
    .default("configure")
    .describe("A `run` key can run agents but not configure them."),
  description: z.string().max(200).default("").describe("A note for the list of keys."),
  expires_in_seconds: z
    .int()
    .min(1)
    .max(31_536_000)
    .optional()
    .describe(
      "Without it, the key lasts until it is revoked. A key that expires cannot make or rotate keys.",
    ),
});
export type NewKey = z.infer<typeof NewKey>;
export type KeyRole = NewKey["role"];

export interface KeySummary extends Omit<NewKey, "expires_in_seconds"> {
  id: string;
  created_at: string;
  expires_at: string | null;
}

export const NewToken = z.strictObject({
  agent: Name.optional().describe(
    "The only agent that the token's holder may run or answer. By default any.",
  ),
  approve: z.boolean().default(false).describe("Whether its holder may answer approvals."),
  expires_in_seconds: z.int().min(1).max(86_400).default(900).describe("How long the token lasts."),
});

export interface SessionSummary {
  name: string;
  /** The agent of its latest run. */
  agent: string;
  user: string | null;
  runs: number;
  created_at: string;
  last_run_at: string;
  /** With `states`: of the run under way, or else of the latest. Null if there is none. */
  status?: RunStatus | null;
  score?: number | null;
}

export const SessionQuery = z.object({
  user: UserId.optional().describe("Only this end user's. A user's token lists only its own."),
  agent: z.string().max(128).optional().describe("Only those whose latest run is this agent's."),
  query: z.string().max(128).optional().describe("A part of the name, in any case."),
  order: z.enum(["created", "last_run"]).optional().describe("The latest first, by this time."),
  states: z.stringbool().optional().describe("Whether to add each one's `status` and `score`."),
  after: z
    .string()
    .regex(/^\d{1,16}(-\d{1,16})?$/, "give the `next` of the page before")
    .optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});
export type SessionQuery = z.infer<typeof SessionQuery>;

const Day = z.iso.date("write a day as YYYY-MM-DD");

export const UsageQuery = z.object({
  /** The first day of this month by default. */
  from: Day.optional(),
  to: Day.optional(),
  after: z.string().max(400).optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
});
export type UsageQuery = z.infer<typeof UsageQuery>;

export const UsageRow = Totals.extend({
  day: Day,
  agent: z.string(),
  /** Null in the row that counts an agent's tool calls. */
  endpoint: z.string().nullable(),
  /** The endpoint is the operator's, and so is its price. */
  shared: z.boolean(),
});
export type UsageRow = z.infer<typeof UsageRow>;

export const PageQuery = z.object({
  after: z.string().max(400).default(""),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});
export type PageQuery = z.infer<typeof PageQuery>;
