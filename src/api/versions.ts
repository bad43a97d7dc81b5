import * as z from "zod";
import { Candidate, VersionNumber } from "./agent-fields.ts";
import { AgentConfig } from "./agents.ts";

export const VERSION_LIMITS = { perAgent: 1_000, bytesPerAgent: 10 * 1024 * 1024 } as const;

/** A version's number in a path or a query. */
export const VersionParam = z.coerce.number<string>().pipe(VersionNumber);

export const AgentVersion = z.object({
  version: z.int(),
  created_at: z.iso
    .datetime()
    .nullable()
    .describe("Null if it is older than versions, and where a tenant reads a shared agent's."),
  live: z.boolean().describe("Whether it is the version that runs get by default."),
  share: Candidate.shape.share.nullable().describe("Its share, if it is the candidate."),
  config: AgentConfig.describe("Its settings, as the body of a `PUT`."),
});
export type AgentVersion = z.infer<typeof AgentVersion>;

export const VersionQuery = z.object({
  after: VersionParam.optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});
export type VersionQuery = z.infer<typeof VersionQuery>;

export const Rollback = z.strictObject({
  version: VersionNumber.describe("The version to make live. It keeps its number."),
});
