import type { ToolName } from "../loader/loader.ts";
import type { AgentContext } from "./context.ts";

/** The tools that the model has been shown, whether it asked for them or not. */
export async function loadedTools({ mode, effects, loader }: AgentContext): Promise<ToolName[]> {
  const { offered, loaded } = effects.conversation;
  const asked =
    mode.opensWith === "everything"
      ? (await (await loader()).everything()).servers
      : [...loaded].map(([server, tools]) => ({ server, tools: [...tools] }));
  const all = [
    ...offered.values().map(({ server, tool }) => ({ server, tool })),
    ...asked.flatMap(({ server, tools }) => tools.map((tool) => ({ server, tool }))),
  ];
  return [...new Map(all.map((name) => [`${name.server}/${name.tool}`, name])).values()];
}
