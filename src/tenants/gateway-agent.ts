import { GATEWAY_AGENT, NEWEST_PROMPT_VERSION, ToolAgentConfig } from "../api/agents.ts";
import type { ResolvedAgent } from "./agents.ts";
import type { ConfigStore } from "./config-store.ts";

/**
 * The agent behind the MCP gateway's Python. It has every server and no model, and a call needs
 * approval if any of the tenant's agents would ask for that.
 */
export function gatewayAgent(store: ConfigStore): ResolvedAgent {
  const patterns = store.names("agent").flatMap((name) => {
    const agent = store.get("agent", name).value;
    return agent.kind === "tools" ? agent.approve : [];
  });
  const agent = {
    ...ToolAgentConfig.parse({ kind: "tools", model: "none" }),
    name: GATEWAY_AGENT,
    approve: [...new Set(patterns)],
    prompt_version: NEWEST_PROMPT_VERSION.tools,
  };
  return { config: { agent, endpoints: {}, agentDescriptions: {} }, sharedEndpoints: [] };
}
