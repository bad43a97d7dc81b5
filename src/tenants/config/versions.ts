import { isDeepStrictEqual } from "node:util";
import type { Candidate } from "../../api/agent-fields.ts";
import type { Agent, AgentConfig } from "../../api/agents.ts";
import { BatonError, invalidField, isBatonError } from "../../api/errors.ts";
import type { Page } from "../../api/json.ts";
import type { AgentVersion, VersionQuery } from "../../api/versions.ts";
import { checkReferences, settleAgent } from "./agents.ts";
import { type Entry, liveAgent, type StoredAgent } from "./config-entries.ts";
import { type ConfigStore, checkSize } from "./config-store.ts";
import { PAGE_CHARACTERS, type Patterns } from "./config-views.ts";
import type { Version } from "./version-store.ts";

// A version is an agent's settings without its `candidate`. The agent's entry says which version is
// live and which is the candidate, and has a copy of both, which is all that a tenant gets of a
// shared agent.

/**
 * Saves the settings and makes them live. With no `candidate` a trial goes on, unless these are the
 * candidate's settings, which promotes it.
 */
export function putAgent(
  store: ConfigStore,
  name: string,
  { candidate, ...config }: AgentConfig,
  patterns: Patterns,
): void {
  const agent = settleAgent(store, name, config, patterns);
  store.transaction(() => {
    const before = store.own("agent", name)?.value;
    if (candidate && !before) {
      throw invalidField(
        "candidate",
        `the agent "${name}" is new, so it has no other version. Save it without one first.`,
      );
    }
    const kept = candidate === null ? undefined : before?.candidate;
    const trial = candidate ? trialOf(store, name, candidate) : kept;
    const { version } = findOrAddVersion(store, agent, candidate?.version);
    const isPromoted = trial?.version === version;
    store.put("agent", { ...agent, version, candidate: isPromoted ? undefined : trial });
  });
}

/** Saves the settings, and changes nothing for any run. */
export function saveVersion(
  store: ConfigStore,
  name: string,
  { candidate, ...config }: AgentConfig,
  patterns: Patterns,
): AgentVersion {
  const entry = store.getOwn("agent", name);
  if (candidate) {
    throw invalidField(
      "candidate",
      `a version has none. Leave it out, and then PUT the agent's /candidate.`,
    );
  }
  const agent = settleAgent(store, name, config, patterns);
  checkSize("agent", agent);
  const kept = store.transaction(() => findOrAddVersion(store, agent));
  return viewOfVersion(entry, kept);
}

/** Gives every session this version, so it also ends a candidate's trial. */
export function rollBack(store: ConfigStore, name: string, version: number): void {
  store.getOwn("agent", name);
  store.put("agent", { ...usableVersion(store, name, version), version, candidate: undefined });
}

/** Null drops it. */
export function setCandidate(store: ConfigStore, name: string, candidate: Candidate | null): void {
  const { value } = store.getOwn("agent", name);
  if (candidate?.version === value.version) {
    throw invalidField(
      "version",
      `${value.version} is the live version. Name another as the candidate.`,
    );
  }
  store.put("agent", {
    ...value,
    candidate: candidate ? trialOf(store, name, candidate) : undefined,
  });
}

export function getVersion(store: ConfigStore, name: string, version: number): AgentVersion {
  const entry = store.get("agent", name);
  return viewOfVersion(entry, findVersion(store, entry, version));
}

/** The newest first. A page ends early where its versions are large. */
export function listVersions(
  store: ConfigStore,
  name: string,
  { after, limit }: VersionQuery,
): Page<AgentVersion> {
  const entry = store.get("agent", name);
  const data: AgentVersion[] = [];
  let characters = 0;
  let next = versionBefore(store, entry, after);
  while (next && data.length < limit && characters <= PAGE_CHARACTERS) {
    data.push(viewOfVersion(entry, next));
    characters += JSON.stringify(next).length;
    next = versionBefore(store, entry, next.version);
  }
  return { data, next: (next && data.at(-1)?.version) ?? null };
}

/** Only the live version and the candidate keep what they name from being deleted. */
export function usableVersion(store: ConfigStore, name: string, version: number): Agent {
  const entry = store.get("agent", name);
  const { agent } = findVersion(store, entry, version);
  try {
    if (!entry.shared) checkReferences(store, name, agent);
  } catch (error) {
    if (!isBatonError(error, "not_found")) throw error;
    const cause = `Version ${version} of "${name}" needs something that was deleted.`;
    throw new BatonError("conflict", `${cause} ${error.message}`);
  }
  return agent;
}

/** A new share goes on with the same trial, so that its sessions keep their sides. */
function trialOf(store: ConfigStore, name: string, { version, share }: Candidate) {
  const before = store.get("agent", name).value.candidate;
  const trial = before?.version === version ? before.trial : crypto.randomUUID().slice(0, 8);
  return { version, share, trial, agent: usableVersion(store, name, version) };
}

/** The settings of the live version, the candidate or the newest are not saved again. */
function findOrAddVersion(store: ConfigStore, agent: Agent, candidate?: number): Version {
  const stored = store.own("agent", agent.name)?.value;
  const inUse = stored ? versionsIn(stored).map(({ version }) => version) : [];
  const asStored = JSON.parse(JSON.stringify(agent));
  const same = [
    ...inUse.map((version) => store.versions.get(agent.name, version)),
    store.versions.before(agent.name),
  ].find((kept) => kept?.version !== candidate && isDeepStrictEqual(kept?.agent, asStored));
  return same ?? store.versions.add(agent, inUse.concat(candidate ?? []));
}

function versionsIn(stored: StoredAgent): Version[] {
  const live = { version: stored.version, agent: liveAgent(stored) };
  return [live, ...(stored.candidate ? [stored.candidate] : [])].map(({ version, agent }) => ({
    version,
    createdAt: null,
    agent,
  }));
}

function versionBefore(
  store: ConfigStore,
  { value, shared }: Entry<"agent">,
  before = Number.MAX_SAFE_INTEGER,
): Version | undefined {
  if (!shared) return store.versions.before(value.name, before);
  return versionsIn(value)
    .sort((a, b) => b.version - a.version)
    .find(({ version }) => version < before);
}

function findVersion(store: ConfigStore, entry: Entry<"agent">, version: number): Version {
  const found = versionBefore(store, entry, version + 1);
  if (found?.version === version) return found;
  const { name } = entry.value;
  const route = `/v1/${store.holdsShared ? "shared/" : ""}agents/${name}/versions`;
  throw new BatonError(
    "not_found",
    `The agent "${name}" has no version ${version}. GET ${route} lists them.`,
  );
}

function viewOfVersion(
  { value: { version: live, candidate } }: Entry<"agent">,
  { version, createdAt, agent: { name: _, ...config } }: Version,
): AgentVersion {
  return {
    version,
    created_at: createdAt === null ? null : new Date(createdAt).toISOString(),
    live: version === live,
    share: version === candidate?.version ? candidate.share : null,
    config,
  };
}
