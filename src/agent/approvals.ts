import type { CatalogTool } from "../loader/catalog/catalog.ts";
import { ToolPattern } from "../loader/names/tool-patterns.ts";
import type { AgentContext } from "./context.ts";

/** Whether a call waits for a person. Where a guard cannot be applied, it does. */
export async function needsApproval(context: AgentContext, tool: CatalogTool): Promise<boolean> {
  const { agent, effects } = context;
  const { server, servers, tools } = await (await context.loader()).namesAround(tool.server);
  const approve = agent.approve.map((text) => new ToolPattern("approve", text));
  if (approve.some((pattern) => pattern.matches(server, tool))) return true;

  const hints = await effects.hintsOf(tool);
  if (hints.readOnly) return false;
  const mayBeMeant = (pattern: ToolPattern) => {
    if (pattern.server.includes("*")) return false;
    // The tool that it names is gone, and may be this one under a new name.
    if (pattern.matchesServer(server)) return !tools.some((each) => pattern.matches(server, each));
    const serverIsGone = !servers.some((other) => pattern.matchesServer(other));
    return serverIsGone && new ToolPattern("approve", `*/${pattern.tool}`).matches(server, tool);
  };
  if (approve.some(mayBeMeant)) return true;
  if (hints.destructive === false) return false;
  return !agent.allow?.some((text) => new ToolPattern("allow", text).matches(server, tool));
}
