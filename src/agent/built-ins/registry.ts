import type { AgentContext } from "../context.ts";
import { readFile } from "../files/native.ts";
import { askUser } from "./ask-user.ts";
import type { BuiltIn } from "./built-in.ts";
import { escalate } from "./escalate.ts";
import { loadServer, loadTools, searchTools } from "./loading.ts";
import { forget, remember } from "./memory.ts";

/** In the order in which a model is shown them. */
export const BUILT_INS: BuiltIn[] = [
  searchTools,
  loadServer,
  loadTools,
  escalate,
  askUser,
  remember,
  forget,
  readFile,
];

/** Undefined unless this agent can call a built-in of that name. */
export function findBuiltIn(context: AgentContext, name: string): BuiltIn | undefined {
  const found = BUILT_INS.find((builtIn) => builtIn.name === name);
  const has =
    found && (found.loading || found.offered(context) || unlistedBuiltIns(context).includes(found));
  return has ? found : undefined;
}

/** Those that its Python has although its model is not told of them. */
export function unlistedBuiltIns(context: AgentContext): BuiltIn[] {
  if (context.mode.calling !== "code") return [];
  return BUILT_INS.filter((builtIn) => builtIn.unlisted?.(context) && !builtIn.offered(context));
}

/** The agent's built-ins other than the loading functions, which Python and the prompts know. */
export function extraBuiltIns(context: AgentContext): BuiltIn[] {
  return BUILT_INS.filter((builtIn) => !builtIn.loading && builtIn.offered(context));
}
