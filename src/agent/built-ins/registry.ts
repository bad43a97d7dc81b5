import type { AgentContext } from "../context.ts";
import type { BuiltIn } from "./built-in.ts";
import { escalate } from "./escalate.ts";
import { loadServer, loadTools, searchTools } from "./loading.ts";

/** In the order in which a model is shown them. */
export const BUILT_INS: BuiltIn[] = [searchTools, loadServer, loadTools, escalate];

/** Undefined unless this agent can call a built-in of that name. */
export function findBuiltIn(context: AgentContext, name: string): BuiltIn | undefined {
  const found = BUILT_INS.find((builtIn) => builtIn.name === name);
  return found && (found.loading || found.offered(context)) ? found : undefined;
}

/** The agent's built-ins other than the loading functions, which Python and the prompts know. */
export function extraBuiltIns(context: AgentContext): BuiltIn[] {
  return BUILT_INS.filter((builtIn) => !builtIn.loading && builtIn.offered(context));
}
