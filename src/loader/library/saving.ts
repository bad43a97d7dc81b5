import { BatonError, invalidField } from "../../api/errors.ts";
import { EXAMPLE_LIMITS, type Example } from "../../api/examples.ts";
import { SKILL_LIMITS, type Skill, type SkillConfig } from "../../api/skills.ts";
import type { Binding } from "../../interpreter/cell.ts";
import { readSkill, type SkillSource } from "../../interpreter/read-skill.ts";
import type { ConfigStore } from "../../tenants/config/config-store.ts";
import type { Scope, ServerSummary } from "../catalog/catalog.ts";
import { NameIndex } from "../names/name-index.ts";
import type { Names as CatalogNames } from "../names/pattern-audit.ts";
import { isStandardModule, KEYWORDS, RESERVED } from "../names/python-words.ts";
import type { OfferedTool } from "../text/offer.ts";
import { oneLine } from "../text/quoting.ts";
import type { StoredExample, StoredSkill } from "./library.ts";
import type { LibraryStore } from "./library-store.ts";

const DESCRIPTION_CHARACTERS = 400;
const CALLED = /(?<![\w.])(?:(\w+)\.)?(\w+)\(/g;

interface Parts {
  store: ConfigStore;
  catalog: CatalogNames;
  library: LibraryStore;
}

/** Refuses whatever can be seen to be wrong with a skill before it runs. */
export async function saveSkill(
  parts: Parts,
  name: string,
  config: SkillConfig,
  check = () => {},
): Promise<Skill> {
  const code = config.code.replace(/^\uFEFF/, "");
  const source = await readSkill(name, code);
  if ("error" in source) throw refusal("code", source.error);
  check();
  const names = new Names(parts.catalog, scopeOf(parts.store, config.agents));
  const owner = KEYWORDS.has(name) || RESERVED.has(name) ? "Python" : names.ownerOf(name);
  if (owner) throw refusal("name", `${owner} has the name ${name} already. Choose another`);
  const { signature, parameters, uses } = source;
  const isLong = ({ task, call }: Skill["uses"][number]) =>
    task.length + call.length > SKILL_LIMITS.useCharacters;
  if (uses.length > SKILL_LIMITS.uses || uses.some(isLong)) {
    const limit = `${SKILL_LIMITS.uses} uses, of ${SKILL_LIMITS.useCharacters} characters each`;
    throw refusal("code", `a docstring may have ${limit}. Remove or shorten some`);
  }
  const bindings = bindingsOf(source, names);
  const skill: StoredSkill = {
    ...{ name, ...config, code, signature, parameters, uses, bindings },
    description: oneLine(source.description, DESCRIPTION_CHARACTERS),
    servers: [...new Set(Object.values(bindings).map(({ server }) => server))].sort(),
  };
  parts.library.putSkill(skill);
  return skillView(skill);
}

export function saveExample({ store, catalog, library }: Parts, example: Example): Example {
  const { agent, input, cells, outputs = [], answer = "" } = example;
  if (outputs.length > cells.length) throw refusal("outputs", "there are more of them than cells");
  if (cells.length === 0 && !answer) throw refusal("cells", "give a cell, or an answer");
  const size = [input, ...cells, ...outputs, answer].join("").length;
  if (size > EXAMPLE_LIMITS.characters || cells.length > EXAMPLE_LIMITS.cells) {
    throw new BatonError(
      "too_large",
      `An example may have ${EXAMPLE_LIMITS.cells} cells and ${EXAMPLE_LIMITS.characters} characters, and this has ${cells.length} and ${size}. Shorten it, or save the job as a skill.`,
    );
  }
  const names = new Names(catalog, scopeOf(store, [agent]));
  const tools = new Map<string, OfferedTool>();
  for (const [, owner, name = ""] of cells.join("\n").matchAll(CALLED)) {
    const callee = owner ? `${owner}.${name}` : name;
    const [tool, another] = owner ? names.toolsOf(owner, name) : names.toolsCalled(name);
    if (tool && !another && !RESERVED.has(callee)) tools.set(callee, { ...tool, callee });
  }
  library.putExample({ ...example, tools: [...tools.values()] });
  return example;
}

const skillView = ({ bindings: _, parameters: __, ...view }: StoredSkill): Skill => view;
const exampleView = ({ tools: _, ...view }: StoredExample): Example => view;

export const libraryView = (stored: StoredSkill | StoredExample): Skill | Example =>
  "code" in stored ? skillView(stored) : exampleView(stored);

const refusal = (field: string, fault: string) => invalidField(field, `${fault}.`);

/** The servers that any of the agents has. */
function scopeOf(store: ConfigStore, agents: string[] = []): Scope {
  const scopes = agents.map((name) => {
    const agent = store.get("agent", name).value;
    if (agent.kind === "tools") return agent.servers;
    throw new BatonError("invalid_request", `"${name}" is a conductor. Name a tool agent.`);
  });
  return scopes.length > 0 && scopes.every(Boolean) ? (scopes.flat() as string[]) : null;
}

/** Settled now, so that a server which is added later cannot change what a skill calls. */
function bindingsOf(source: SkillSource, names: Names): Record<string, Binding> {
  const [missing] = source.missingModules;
  if (missing) {
    const fix = "Only the standard library is here, and servers and tools need no import";
    throw refusal("code", `there is no module ${missing}. ${fix}`);
  }
  const bindings = new Map<string, Binding>();
  const modules = new Set<string>();
  for (const [owner, name] of source.attributes) {
    const isModule = isStandardModule(owner);
    if (!names.servers.exact(owner) || !(isModule || source.globals.includes(owner))) continue;
    const [tool] = names.toolsOf(owner, name);
    if (!tool && !isModule) throw refusal("code", `the server ${owner} has no tool ${name}`);
    // A server named `email` is `email_server` in Python, and people write `email` all the same.
    if (tool && isModule) bindings.set(`${owner}.${name}`, tool);
    if (tool && isModule) modules.add(owner);
  }
  for (const name of source.globals.filter((each) => !modules.has(each))) {
    const server = names.servers.exact(name);
    const [tool, another] = names.toolsCalled(name);
    if (server?.alias === name) bindings.set(name, { server: server.name });
    else if (tool && !another) bindings.set(name, tool);
    else if (tool) {
      const example = `${names.servers.exact(tool.server)?.alias}.${name}`;
      throw refusal("code", `several servers have a tool ${name}. Name one, as in ${example}`);
    } else {
      const fault = `${name} is not defined, and is no server or tool of the skill's agents`;
      throw refusal("code", `${fault}. Import or define it inside the function`);
    }
  }
  return Object.fromEntries(bindings);
}

/** What Python calls the servers in a scope, and their tools. */
class Names {
  readonly servers: NameIndex<ServerSummary>;
  readonly #catalog: CatalogNames;
  #byAlias: Map<string, Required<Binding>[]> | undefined;

  constructor(catalog: CatalogNames, scope: Scope) {
    this.#catalog = catalog;
    this.servers = new NameIndex(catalog.servers(scope));
  }

  toolsOf(owner: string, name: string): Required<Binding>[] {
    const server = this.servers.exact(owner)?.name;
    const tool = server && new NameIndex(this.#catalog.toolNames(server)).find(name);
    return tool ? [{ server, tool: tool.name }] : [];
  }

  toolsCalled(alias: string): Required<Binding>[] {
    if (!this.#byAlias) {
      this.#byAlias = new Map();
      for (const { name: server } of this.servers.entries) {
        for (const tool of this.#catalog.toolNames(server)) {
          const others = this.#byAlias.get(tool.alias) ?? [];
          this.#byAlias.set(tool.alias, [...others, { server, tool: tool.name }]);
        }
      }
    }
    return this.#byAlias.get(alias) ?? [];
  }

  ownerOf(name: string): string | undefined {
    const [tool] = this.toolsCalled(name);
    if (tool) return `a tool of the server "${tool.server}"`;
    return this.servers.exact(name) && "a server";
  }
}
