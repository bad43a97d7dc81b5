import { type AppContext, callersTenant } from "./context.ts";

export interface AgentEntry {
  name: string;
  description?: string;
}

/** Every agent that the caller can run, the shared ones included. */
export async function allAgents(context: AppContext): Promise<AgentEntry[]> {
  const agents: AgentEntry[] = [];
  for (let after: string | number | null = ""; after !== null; ) {
    const query = { after: String(after), limit: 1000 };
    const page = await callersTenant(context).listConfig("agent", query);
    for (const { name, description } of page.data as AgentEntry[]) {
      agents.push({ name, description });
    }
    after = page.next as string | null;
  }
  return agents;
}
