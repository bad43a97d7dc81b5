import type { JsonObject } from "../../api/json.ts";
import type { Configuration } from "./config-changes.ts";
import { openEndpoint } from "./endpoints.ts";
import { openHook } from "./hooks.ts";

type Parts = Configuration & { library: { get(kind: "skill" | "example", name: string): object } };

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
} satisfies Record<string, (parts: Parts, name: string) => object>;

export type SavedKind = keyof typeof SAVED;

/** One of the tenant's own entries with its secrets in the clear. No reply may hold it. */
export async function savedEntry(parts: Parts, kind: SavedKind, name: string): Promise<JsonObject> {
  return (await SAVED[kind](parts, name)) as JsonObject;
}
