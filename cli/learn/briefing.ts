import { all, type Baton } from "../../client/index.ts";
import type { ToolAgent } from "../../src/api/agents.ts";
import { clipEnd } from "../../src/api/text.ts";
import type { Call } from "./calls.ts";
import { neighboursOf } from "./kinds.ts";
import type { Workshop } from "./lessons.ts";
import { expectedCalls, type Kind } from "./material.ts";
import type { Briefing } from "./requests.ts";

/** A catalog of this size is shown whole, and of a larger one, this many tools. */
const MOST_TOOLS = 40;
const SEARCHED = { matches: 8, characters: 1000 };

type Tool = Pick<Call, "server" | "tool">;

const nameOf = ({ server, tool }: Tool) => `${server}/${tool}`;

/** Gives each kind's briefing. None has anything of a task that is set aside. */
export async function briefer(
  baton: Baton,
  agent: ToolAgent,
  kinds: Kind[],
  { episodes, notebook, setting }: Workshop,
): Promise<(kind: Kind) => Promise<Briefing>> {
  const listed = await Array.fromAsync(all((page) => baton.servers.list(page)));
  const servers = listed.filter(
    ({ name, tool_count }) => tool_count > 0 && (agent.servers?.includes(name) ?? true),
  );
  const names = new Set(servers.map(({ name }) => name));
  const isSmall = servers.reduce((sum, server) => sum + server.tool_count, 0) <= MOST_TOOLS;
  const samples = samplesOf(kinds).filter(({ server }) => names.has(server));

  async function toolsFor({ shown }: Kind): Promise<Tool[]> {
    const tools: Tool[] = shown.flatMap((task) => [
      ...(expectedCalls(task) ?? []),
      ...task.runs.flatMap(({ calls }) => calls),
    ]);
    for (const { input } of shown) {
      tools.push(
        ...(await baton.searchTools(clipEnd(input, SEARCHED.characters), SEARCHED.matches)),
      );
    }
    const own = tools.filter(({ server }) => names.has(server));
    const distinct = new Map(
      own.map(({ server, tool }) => [nameOf({ server, tool }), { server, tool }]),
    );
    return [...distinct.values()].slice(0, MOST_TOOLS);
  }

  return async (kind) => {
    const tools = isSmall
      ? undefined
      : await notebook.once([setting, "tools", kind.shown], () => toolsFor(kind));
    const loads = tools
      ? [...Map.groupBy(tools, ({ server }) => server)].map(([server, own]) => [
          server,
          own.map(({ tool }) => tool),
        ])
      : [...names].sort().map((server) => [server]);
    const cells = loads.map(
      (load) => `load_tools(${load.map((part) => JSON.stringify(part)).join(", ")})`,
    );
    const outputs = await notebook.once([setting, "signatures", cells], () => episodes.look(cells));
    return {
      kind,
      neighbours: neighboursOf(kind, kinds),
      instructions: agent.instructions,
      signatures: outputs.join("\n\n"),
      samples: samples.filter(
        (call) => tools?.some((tool) => nameOf(tool) === nameOf(call)) ?? true,
      ),
    };
  };
}

/** Each tool's longest result and its shortest, which is often what "none" looks like. */
function samplesOf(kinds: Kind[]): Call[] {
  const calls = kinds
    .flatMap(({ shown }) => shown.flatMap(({ runs }) => runs.flatMap((run) => run.calls)))
    .filter(({ result }) => result !== undefined)
    .map((call) => ({ call, size: JSON.stringify(call.result ?? null).length }))
    .sort((a, b) => b.size - a.size)
    .map(({ call }) => call);
  return [...Map.groupBy(calls, nameOf)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, own]) => {
      const [longest, shortest] = [own[0] as Call, own.at(-1) as Call];
      return JSON.stringify(longest.result ?? null) === JSON.stringify(shortest.result ?? null)
        ? [longest]
        : [longest, shortest];
    });
}
