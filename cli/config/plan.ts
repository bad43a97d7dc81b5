import { isDeepStrictEqual } from "node:util";
import {
  all,
  type Baton,
  BatonError,
  type Collection,
  type Configuration,
  type EndpointConfig,
  type SearchConfig,
  type TracingConfig,
  type UserLimits,
} from "../../client/index.ts";
import type { Candidate } from "../../src/api/agent-fields.ts";
import { type AgentConfig, namesUsedBy } from "../../src/api/agents.ts";
import { CliError } from "../errors.ts";
import { differences, hasSecrets, tracingDifferences } from "./differences.ts";
import { type ConfigFile, SECTIONS, type Section } from "./schema.ts";

type View = { name: string; shared?: boolean } & Record<string, unknown>;
type Existing = Record<Section, Map<string, View>>;
type Reference = { section: Section; name: string; by: string };

/** A tenant, or what the operator shares, which has no hooks, schedules, skills or examples. */
export type Target = Baton | Configuration;

export interface Step {
  action: "create" | "change" | "resend" | "keep" | "delete";
  /** The last three are one setting each, which has no name. */
  section: Section | "search" | "user_limits" | "tracing";
  name: string;
  config?: object;
  details?: string[];
}

export function collectionOf(target: Target, section: Section): Collection<object, View> {
  return (target as Baton)[section] as unknown as Collection<object, View>;
}

/** What would bring `target` in line with the file, in an order in which Baton takes it. */
export async function plan(target: Target, config: ConfigFile, prune: boolean): Promise<Step[]> {
  const isTenant = "hooks" in target;
  for (const section of SECTIONS) {
    if (section in target || Object.keys(config[section] ?? {}).length === 0) continue;
    const things = section.replace(/^./, (first) => first.toUpperCase());
    throw new CliError(`${things} cannot be shared. Put them in a file that a tenant applies.`);
  }
  const existing = await existingIn(target, config);
  const references = referencesIn(config);
  checkReferences(references, config, existing);
  const search = await target.search.get();
  const ownSearch = isTenant && search.shared ? undefined : search;
  const own = (view?: View) => (isTenant && view?.shared ? undefined : view);

  const saving = SECTIONS.flatMap((section) => {
    const entries = new Map<string, Record<string, unknown>>(Object.entries(config[section] ?? {}));
    return ordered(section, entries).map(([name, wanted]) =>
      savingEntry(section, name, wanted, own(existing[section].get(name))),
    );
  });
  const saves: Step[] = [];
  for (const step of saving) {
    const agent = step.section === "agents" && own(existing.agents.get(step.name));
    saves.push(agent ? await withTrial(target, step, agent, prune) : step);
  }
  const needed = new Set(
    [...saves, ...references].map(({ section, name }) => `${section}/${name}`),
  );
  if (!config.search && ownSearch?.embeddings) needed.add(`endpoints/${ownSearch.embeddings}`);
  const pruned = prune ? SECTIONS.filter((section) => config[section]).reverse() : [];
  const deletions = pruned.flatMap((section) =>
    ordered(section, existing[section])
      .reverse()
      .filter(([name, view]) => own(view) && !view.in_worker && !needed.has(`${section}/${name}`))
      .map(([name]): Step => ({ action: "delete", section, name })),
  );
  return [
    ...saves,
    ...(config.search ? [savingSearch(config.search, ownSearch)] : []),
    ...(config.user_limits ? [await savingUserLimits(target, config.user_limits)] : []),
    ...(config.tracing ? [await savingTracing(target, config.tracing)] : []),
    ...deletions,
  ];
}

async function savingUserLimits(target: Target, config: UserLimits): Promise<Step> {
  if (!("userLimits" in target)) {
    throw new CliError("user_limits cannot be shared. Put them in a file that a tenant applies.");
  }
  const current = await target.userLimits.get();
  const step = { section: "user_limits", name: "", config } as const;
  if (isDeepStrictEqual(current, config)) return { ...step, action: "keep" };
  const details = [`${JSON.stringify(current)} → ${JSON.stringify(config)}`];
  return { ...step, action: "change", details };
}

async function savingTracing(target: Target, config: TracingConfig): Promise<Step> {
  if (!("tracing" in target)) {
    throw new CliError("tracing cannot be shared. Put it in a file that a tenant applies.");
  }
  const current = await target.tracing.get().catch((error) => {
    if (!(error instanceof BatonError && error.code === "not_found")) throw error;
  });
  const step = { section: "tracing", name: "", config } as const;
  if (!current) return { ...step, action: "create" };
  const details = tracingDifferences(config, current);
  if (details.length > 0) return { ...step, action: "change", details };
  const hasSecrets = current.header_names.length > 0 || current.url.includes("***");
  return { ...step, action: hasSecrets ? "resend" : "keep" };
}

function savingSearch(config: SearchConfig, current: SearchConfig | undefined): Step {
  const step = { section: "search", name: "", config } as const;
  if (current?.embeddings === config.embeddings) return { ...step, action: "keep" };
  const [from, to] = [current, config].map((each) => JSON.stringify(each?.embeddings ?? null));
  return { ...step, action: "change", details: current && [`embeddings: ${from} → ${to}`] };
}

/** Says what becomes of a trial that the file does not mention. Only `prune` drops it. */
async function withTrial(target: Target, step: Step, current: View, prune: boolean): Promise<Step> {
  const { name, config = {}, details = [] } = step;
  const candidate = current.candidate as Candidate | undefined;
  if (!candidate || "candidate" in config) return step;
  if (prune) return savingEntry("agents", name, { ...config, candidate: null }, current);
  const tried = step.action === "change" && (await target.agents.version(name, candidate.version));
  const note =
    tried && differences("agents", { ...config }, tried.config).length === 0
      ? `These are the settings of the candidate, so version ${candidate.version} is promoted.`
      : `Version ${candidate.version} stays the candidate. --prune would drop it.`;
  return { ...step, details: [...details, note] };
}

function savingEntry(
  section: Section,
  name: string,
  config: Record<string, unknown>,
  current: View | undefined,
): Step {
  if (!current) return { action: "create", section, name, config };
  const details = differences(section, config, current);
  const action = details.length > 0 ? "change" : hasSecrets(section, config) ? "resend" : "keep";
  return { action, section, name, config, details };
}

async function existingIn(target: Target, config: ConfigFile): Promise<Existing> {
  const lists = SECTIONS.map(async (section) => {
    const collection = collectionOf(target, section);
    // A tenant may have thousands of these, and nothing else in a file names them.
    const isNeeded = config[section] || !["skills", "examples", "schedules"].includes(section);
    const views =
      section in target && isNeeded ? await Array.fromAsync(all((q) => collection.list(q))) : [];
    return [section, new Map(views.map((view) => [view.name, view]))];
  });
  return Object.fromEntries(await Promise.all(lists));
}

function referencesIn({
  agents = {},
  endpoints = {},
  hooks = {},
  schedules = {},
  skills = {},
  examples = {},
  search,
}: ConfigFile): Reference[] {
  const to = (section: Section, by: string, names: string[]) =>
    names.map((name) => ({ section, name, by }));
  return [
    ...Object.entries(agents).flatMap(([name, agent]) => [
      ...to("endpoints", `agent "${name}"`, namesUsedBy(agent).endpoints),
      ...to("servers", `agent "${name}"`, (agent.kind === "tools" && agent.servers) || []),
      ...to("agents", `agent "${name}"`, namesUsedBy(agent).agents),
    ]),
    ...Object.entries(endpoints).flatMap(([name, { fallback = [] }]) =>
      to("endpoints", `endpoint "${name}"`, fallback),
    ),
    ...Object.entries(hooks).flatMap(([name, { agent }]) =>
      to("agents", `hook "${name}"`, [agent]),
    ),
    ...Object.entries(schedules).flatMap(([name, { agent }]) =>
      to("agents", `schedule "${name}"`, [agent]),
    ),
    ...Object.entries(skills).flatMap(([name, skill]) =>
      to("agents", `skill "${name}"`, skill.agents ?? []),
    ),
    ...Object.entries(examples).flatMap(([name, { agent }]) =>
      to("agents", `example "${name}"`, [agent]),
    ),
    ...to("endpoints", "search setting", search?.embeddings ? [search.embeddings] : []),
  ];
}

function checkReferences(references: Reference[], config: ConfigFile, existing: Existing): void {
  const faults = references
    .filter(({ section, name }) => !Object.hasOwn(config[section] ?? {}, name))
    .filter(({ section, name }) => !existing[section].has(name))
    .map(
      ({ section, name, by }) =>
        `The ${by} names the ${section.slice(0, -1)} "${name}", which is neither in the file nor in Baton. Add it under "${section}".`,
    );
  if (faults.length > 0) throw new CliError([...new Set(faults)].join("\n"));
}

/** Each agent comes after its workers, and each endpoint after its fallbacks. */
function ordered<Entry>(section: Section, entries: Map<string, Entry>): [string, Entry][] {
  const needs = (entry: unknown): string[] => {
    if (section === "agents") return namesUsedBy(entry as AgentConfig).agents;
    return section === "endpoints" ? ((entry as EndpointConfig).fallback ?? []) : [];
  };
  const seen = new Set<string>();
  const visit = (name: string): [string, Entry][] => {
    const entry = entries.get(name);
    if (!entry || seen.has(name)) return [];
    seen.add(name);
    return [...needs(entry).flatMap(visit), [name, entry]];
  };
  return [...entries.keys()].flatMap(visit);
}
