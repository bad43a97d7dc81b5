import type { AgentConfig, ToolAgentConfig } from "../../api/agents.ts";
import { invalidField } from "../../api/errors.ts";
import type { Scope, ServerSummary } from "../catalog/catalog.ts";
import { type Named, NameIndex } from "./name-index.ts";
import { type PatternList, ToolPattern } from "./tool-patterns.ts";

const WARNINGS = 20;

export interface Names {
  servers(scope: Scope): ServerSummary[];
  toolNames(server: string): Named[];
}

/** Every name in a catalog, for an audit in another object. */
export type NameList = (ServerSummary & { tools: Named[] })[];

export function listNames(catalog: Names): NameList {
  return catalog.servers(null).map((each) => ({ ...each, tools: catalog.toolNames(each.name) }));
}

export function namesIn(list: NameList): Names {
  const tools = new Map(list.map((server) => [server.name, server.tools]));
  return {
    servers: (scope) => list.filter(({ name }) => scope?.includes(name) ?? true),
    toolNames: (server) => tools.get(server) ?? [],
  };
}

interface Miss {
  list: PatternList;
  pattern: ToolPattern;
  /** The agent's servers that the pattern is for. */
  named: ServerSummary[];
  servers: ServerSummary[];
}

/** Finds the `approve` and `allow` patterns that match no tool. It serves one request. */
export class PatternAudit {
  readonly #catalog: Names;
  /** A shared agent also has each tenant's own servers, which the operator's catalog lacks. */
  readonly #holdsShared: boolean;
  readonly #tools = new Map<string, Named[]>();
  readonly #hits = new Map<string, boolean>();

  constructor(catalog: Names, holdsShared: boolean) {
    this.#catalog = catalog;
    this.#holdsShared = holdsShared;
  }

  /** Refuses a pattern that is known to be wrong. One whose tools are not known yet may be right. */
  check(agent: AgentConfig): void {
    if (agent.kind !== "tools") return;
    for (const miss of this.#misses(agent)) {
      const unlisted = miss.named.some(({ toolCount }) => toolCount === 0);
      const forTenants =
        this.#holdsShared &&
        !agent.servers &&
        (miss.named.length === 0 || miss.pattern.server.includes("*"));
      if (unlisted || forTenants) continue;
      throw invalidField(miss.list, this.#describe(miss));
    }
  }

  /** With `server`, only of the patterns that are for that server. */
  warnings(agent: AgentConfig, server?: string): string[] {
    if (agent.kind !== "tools") return [];
    return this.#misses(agent, server)
      .take(WARNINGS)
      .map((miss) => `${miss.list}: ${this.#describe(miss)}`)
      .toArray();
  }

  *#misses(agent: ToolAgentConfig, only?: string): Generator<Miss> {
    if (agent.approve.length === 0 && !agent.allow?.length) return;
    const servers = this.#catalog.servers(agent.servers ?? null);
    for (const list of ["approve", "allow"] as const) {
      for (const text of agent[list] ?? []) {
        const pattern = new ToolPattern(list, text);
        if (pattern.server === "*" && pattern.tool === "*") continue;
        const named = servers.filter((server) => pattern.matchesServer(server));
        if (only !== undefined && !named.some(({ name }) => name === only)) continue;
        if (named.some((server) => this.#hit(list, pattern, server))) continue;
        yield { list, pattern, named, servers };
      }
    }
  }

  #hit(list: PatternList, pattern: ToolPattern, server: ServerSummary): boolean {
    const key = `${list}/${server.name}/${pattern.text}`;
    const hit =
      this.#hits.get(key) ?? this.#toolsOf(server).some((tool) => pattern.matches(server, tool));
    this.#hits.set(key, hit);
    return hit;
  }

  #toolsOf({ name }: ServerSummary): Named[] {
    const tools = this.#tools.get(name) ?? this.#catalog.toolNames(name);
    this.#tools.set(name, tools);
    return tools;
  }

  #describe({ pattern, named, servers }: Miss): string {
    const fault = `"${pattern.text}" matches none of the agent's tools.`;
    const likeliest = new NameIndex(servers).nearest(pattern.server, 0) ?? servers[0];
    const candidates = (named.length > 0 ? named : likeliest ? [likeliest] : []).flatMap((server) =>
      this.#toolsOf(server).map((tool) => ({ ...tool, server: server.name })),
    );
    const wanted = pattern.tool.replaceAll("*", "");
    const nearest = new NameIndex(candidates).nearest(wanted, 0) ?? candidates[0];
    return nearest
      ? `${fault} The nearest is "${nearest.server}/${nearest.name}". Correct the pattern, or remove it.`
      : `${fault} Add or authorize its server, or remove the pattern.`;
  }
}
