import { NEWEST_PROMPT_VERSION, ToolAgentConfig } from "../api/agents.ts";
import type { ResolvedAgent } from "./agents.ts";
import type { ConfigStore } from "./config-store.ts";

/**
 * The agent behind the MCP gateway's Python, and behind grading. It has every server and no model,
 * and a call needs approval if any of the tenant's agents would ask for that.
 */
export function builtInAgent(store: ConfigStore, name: string): ResolvedAgent {
  const patterns = store.names("agent").flatMap((other) => {
    const agent = store.get("agent", other).value;
    return agent.kind === "tools" ? agent.approve : [];
  });
  const agent = {
    ...ToolAgentConfig.parse({ kind: "tools", model: "none" }),
    name,
    loading: "tools" as const,
    approve: [...new Set(patterns)],
    prompt_version: NEWEST_PROMPT_VERSION.tools,
  };
  return { config: { agent, endpoints: {}, agentDescriptions: {} }, sharedEndpoints: [] };
}
