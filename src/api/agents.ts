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

export const EscalationReason = z.enum([
  "requested",
  "no_tool",
  "repeats",
  "errors",
  "doubtful_answer",
  "max_turns",
  "context",
]);
export type EscalationReason = z.infer<typeof EscalationReason>;

export const ToolAgentConfig = z.strictObject({
  kind: z.literal("tools").describe("Makes this a tool agent."),
  ...agentFields,
  servers: z
    .array(ServerName)
    .max(LIMITS.serversPerTenant)
    .optional()
    .describe("The servers that it can see and call. By default all, including shared ones."),
  loading: Loading.optional().describe(
    'How tools get into the prompt. By default `"search"`, or `"tools"` at prompt version 1.',
  ),
  calling: z
    .enum(["code", "json"])
    .default("code")
    .describe("How the model calls tools: from Python, or with its provider's native tool calls."),
  approve: z
    .array(ApprovalPattern)
    .max(1000)
    .default([])
    .describe(
      "`server/tool` patterns of calls that wait for a person's approval, such as `billing/refund*`.",
    ),
  allow: z
    .array(ApprovalPattern)
    .max(1000)
    .optional()
    .describe("`server/tool` patterns of destructive tools that need no approval."),
  examples: z
    .boolean()
    .default(false)
    .describe(
      'Opens with three worked examples, names the server that best matches the task, and repeats the task after each output. `loading: "search"` has its own examples and ignores this.',
    ),
  max_turns: z
    .int()
    .min(1)
    .max(1000)
    .default(20)
    .describe(
      "The most replies that the model may write in one run. It is warned before the last.",
    ),
  memory: z
    .boolean()
    .optional()
    .describe(
      "Gives it `remember` and `forget`, for notes on a run's user that reach later sessions.",
    ),
  ask_user: z
    .boolean()
    .optional()
    .describe(
      "Whether the model is told that it can put a question to the user. By default it is told if the run has a `user` and is not scheduled. `false` also takes the function away.",
    ),
  escalate: z
    .strictObject({ model: agentFields.model.describe("The endpoint of a larger model.") })
    .optional()
    .describe("Who takes over a run that is stuck, with its variables and its calls so far."),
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
      ...(agent.kind === "tools" && agent.escalate ? [agent.escalate.model] : []),
      ...workers.flatMap((worker) => ("model" in worker ? worker.model : [])),
    ],
    agents: workers.flatMap((worker) => ("agent" in worker ? worker.agent : [])),
  };
}
