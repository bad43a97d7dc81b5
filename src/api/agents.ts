import * as z from "zod";
import { agentFields } from "./agent-fields.ts";
import { ConductorConfig } from "./conductors.ts";
import { LIMITS } from "./limits.ts";
import { ServerName } from "./names.ts";

const ApprovalPattern = z
  .string()
  .trim()
  .max(512)
  .regex(/^\*$|^[^/]+\/./, 'write "server/tool", with * for any text');

export const Loading = z.enum(["search", "tools", "servers", "eager"]);
export type Loading = z.infer<typeof Loading>;

export const ToolAgentConfig = z.strictObject({
  kind: z.literal("tools"),
  ...agentFields,
  servers: z.array(ServerName).max(LIMITS.serversPerTenant).optional(),
  /** By default "search", or "tools" at prompt version 1. */
  loading: Loading.optional(),
  calling: z.enum(["code", "json"]).default("code"),
  approve: z.array(ApprovalPattern).max(1000).default([]),
  /** Destructive tools that need no approval. */
  allow: z.array(ApprovalPattern).max(1000).optional(),
  /** Adds worked examples to the other ways of loading. "search" always has its own. */
  examples: z.boolean().default(false),
  max_turns: z.int().min(1).max(1000).default(20),
});
export type ToolAgentConfig = z.infer<typeof ToolAgentConfig>;

export const AgentConfig = z.discriminatedUnion("kind", [ToolAgentConfig, ConductorConfig]);
export type AgentConfig = z.infer<typeof AgentConfig>;

/** An agent as it is stored, with its prompt version settled, and the default that follows from that. */
export type Agent = ToolAgent | Conductor;
export type ToolAgent = ToolAgentConfig & Settled & { loading: Loading };
export type Conductor = ConductorConfig & Settled;
type Settled = { name: string; prompt_version: number };

/** Runs its input as one cell, for the MCP gateway. No stored agent can have this name. */
export const GATEWAY_AGENT = "(mcp)";

/** Baton's own agents have their names in brackets. */
export const isBuiltIn = (agent: string): boolean => agent.startsWith("(");

/** Prompt versions count from 1, and every one stays available. */
export const NEWEST_PROMPT_VERSION = { tools: 2, conductor: 1 } as const;

export const defaultLoading = (promptVersion: number): Loading =>
  promptVersion > 1 ? "search" : "tools";

/** The endpoints and agents that an agent names. */
export function namesUsedBy(agent: AgentConfig): { endpoints: string[]; agents: string[] } {
  const workers = agent.kind === "conductor" ? agent.workers : [];
  return {
    endpoints: [
      agent.model,
      ...workers.flatMap((worker) => ("model" in worker ? worker.model : [])),
    ],
    agents: workers.flatMap((worker) => ("agent" in worker ? worker.agent : [])),
  };
}
