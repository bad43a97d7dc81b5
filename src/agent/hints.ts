import type { CellResult } from "../interpreter/cell.ts";
import { findersOf } from "./checks/calls.ts";
import type { AgentContext } from "./context.ts";

/** A variable that the model used without setting it, in the hope that somebody had. */
const UNSET_VALUE = /^(\w+)_(?:id|(email|address))$/;

/** After a cell that failed for want of a tool: the signatures of those that may be meant. */
export async function hintFor(
  context: AgentContext,
  result: CellResult,
  code: string,
): Promise<string | null> {
  if (result.status !== "finished") return null;
  const { unknownName, wanted, output } = result;
  const { effects } = context;
  if (wanted) return effects.work(async () => (await context.loader()).suggestions(wanted));
  return unknownName && effects.work(() => hintForName(context, unknownName, code, output));
}

async function hintForName(context: AgentContext, name: string, code: string, output: string) {
  const { loaded, offered } = context.effects.conversation;
  const servers = new Set([...loaded.keys(), ...offered.values().map(({ server }) => server)]);
  const loader = await context.loader();
  const meant = await loader.hintForName(name, [...servers]);
  if (meant || output.includes("Hint: Add ")) return meant;
  if ([`${name}(`, `import ${name}`, `from ${name} `].some((use) => code.includes(use))) {
    return loader.suggestions(name);
  }
  const [, thing, address] = UNSET_VALUE.exec(name) ?? [];
  const { checks } = context.prompts;
  if (!thing || !checks) return null;
  const finders = await findersOf(context, address ? "address" : "id", thing);
  return finders && checks.lookUp(finders);
}
