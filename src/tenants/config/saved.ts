import { BatonError } from "../../api/errors.ts";
import { hashJson } from "../../api/hash.ts";
import type { JsonObject } from "../../api/json.ts";
import { nameTaken } from "../../api/name-taken.ts";
import type { Scheduler } from "../schedules/scheduler.ts";
import type { Vault } from "../security/vault.ts";
import type { Servers } from "../servers/servers.ts";
import type { ConfigStore } from "./config-store.ts";
import { openEndpoint } from "./endpoints.ts";
import { openHook } from "./hooks.ts";
import type { TracingSetting } from "./tracing.ts";

/** Where a tenant keeps each kind of entry. */
export interface Stores {
  store: ConfigStore;
  vault: Vault;
  servers: Servers;
  scheduler: Scheduler;
  tracing: TracingSetting;
  library: {
    get(kind: "skill" | "example", name: string): object;
    refuseTaken(kind: "skill" | "example", name: string): void;
  };
}

const SAVED = {
  endpoint({ store, vault }, name) {
    store.refuseIfInWorker("endpoint", name);
    return openEndpoint(vault, store.getOwn("endpoint", name).value);
  },
  server: ({ servers }, name) => servers.saved(name),
  agent({ store }, name) {
    const { candidate, ...agent } = store.getOwn("agent", name).value;
    return {
      ...agent,
      candidate: candidate && { version: candidate.version, share: candidate.share },
    };
  },
  hook: ({ store, vault }, name) => openHook(vault, store.getOwn("hook", name).value),
  schedule: ({ scheduler }, name) => scheduler.saved(name),
  skill: ({ library }, name) => library.get("skill", name),
  example: ({ library }, name) => library.get("example", name),
  tracing: ({ tracing }) => tracing.saved(),
} satisfies Record<string, (parts: Stores, name: string) => object>;

export type SavedKind = keyof typeof SAVED;

/** What a save requires: that its name is free, or that the entry still has this stamp. */
export type Condition = "free" | { stamp: string };

/** One of the tenant's own entries with its secrets in the clear. No reply may hold it. */
export async function savedEntry(parts: Stores, kind: SavedKind, name: string) {
  const stamp = stampOf(parts, kind, name);
  return { stamp, config: (await SAVED[kind](parts, name)) as JsonObject };
}

/** Throws unless the condition holds. Call it in the same turn as the write. */
export function check(
  parts: Stores,
  kind: SavedKind,
  name: string,
  condition: Condition | undefined,
): void {
  if (condition === "free") refuseTaken(parts, kind, name);
  else if (condition && condition.stamp !== stampOf(parts, kind, name)) {
    const message = `Other requests changed the ${kind} while this one was under way. Send it again.`;
    throw new BatonError("conflict", message);
  }
}

function refuseTaken({ store, library, scheduler }: Stores, kind: SavedKind, name: string) {
  if (kind === "skill" || kind === "example") library.refuseTaken(kind, name);
  else if (kind === "schedule") {
    if (scheduler.store.find(name)) throw nameTaken(kind, name);
  } else if (kind !== "tracing") store.refuseTaken(kind, name);
}

/** It changes with what a save sets, and not with a new listing or a schedule's run. */
function stampOf(parts: Stores, kind: SavedKind, name: string): string {
  return hashJson([storedPart(parts, kind, name)], 32);
}

function storedPart(parts: Stores, kind: SavedKind, name: string): unknown {
  switch (kind) {
    case "endpoint":
    case "agent":
    case "hook":
      return parts.store.own(kind, name)?.value;
    case "skill":
    case "example":
      return parts.library.get(kind, name);
    case "schedule": {
      const { config, callback } = parts.scheduler.store.get(name);
      return [config, callback];
    }
    // Every save seals these anew.
    case "server":
      return parts.store.own(kind, name)?.value.secrets;
    case "tracing":
      return parts.tracing.sealed;
  }
}
