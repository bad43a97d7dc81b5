import * as z from "zod";
import { Name } from "./names.ts";
import { Usage } from "./usage.ts";

/** A limit that is absent or null does not apply. Months are calendar months in UTC. */
export const TenantLimits = z.strictObject({
  tokens_per_month: z.int().min(0).nullish(),
  cost_per_month: z.number().min(0).nullish(),
  runs_per_minute: z.int().min(0).nullish(),
});
export type TenantLimits = z.infer<typeof TenantLimits>;

/** What is left out stays as it is. */
export const TenantChange = z.strictObject({
  limits: TenantLimits.optional(),
  /** Sessions that were idle for this long are deleted. Null keeps them. */
  retention_days: z.number().positive().max(36_500).nullish(),
});
export type TenantChange = z.infer<typeof TenantChange>;

export const NewTenant = TenantChange.extend({
  // A URL cannot hold these as a segment, so such a tenant could never be deleted.
  id: Name.refine((id) => id !== "." && id !== "..", "use more than dots"),
});

export interface TenantSettings {
  limits: Record<keyof TenantLimits, number | null>;
  retention_days: number | null;
}

export const NewKey = z.strictObject({
  role: z.enum(["configure", "run"]).default("configure"),
  description: z.string().max(200).default(""),
  /** Without it, the key lasts until it is revoked. */
  expires_in_seconds: z.int().min(1).max(31_536_000).optional(),
});
export type NewKey = z.infer<typeof NewKey>;
export type KeyRole = NewKey["role"];

export interface KeySummary extends Omit<NewKey, "expires_in_seconds"> {
  id: string;
  created_at: string;
  expires_at: string | null;
}

export const NewToken = z.strictObject({
  /** The only agent that the token's holder may run. */
  agent: Name.optional(),
  /** Whether its holder may answer approvals. */
  approve: z.boolean().default(false),
  expires_in_seconds: z.int().min(1).max(86_400).default(900),
});

export interface SessionSummary {
  name: string;
  /** The agent of its latest run. */
  agent: string;
  runs: number;
  created_at: string;
  last_run_at: string;
}

const Day = z.iso.date("write a day as YYYY-MM-DD");

export const UsageQuery = z.object({
  /** The first day of this month by default. */
  from: Day.optional(),
  to: Day.optional(),
  after: z.string().max(400).optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
});
export type UsageQuery = z.infer<typeof UsageQuery>;

export const UsageRow = Usage.extend({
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
