import { isDeepStrictEqual } from "node:util";
import { logFault } from "../../api/log.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import { WORKER_URL, type WorkerModels } from "../../api/worker-models.ts";
import { FUNCTIONS_SOURCE } from "../config/config-entries.ts";
import { digest } from "../security/credentials.ts";
import { readState, writeState } from "../state.ts";
import type { ServersOptions } from "./servers.ts";

/** The functions and models that this deploy of the Worker was made with. */
export interface Deployed {
  name: string;
  description: string;
  timeout_seconds: number;
  tools: Map<string, { definition: ToolDefinition }>;
  models: WorkerModels["models"];
}

type Options = Pick<ServersOptions, "database" | "store" | "index" | "vault">;

/**
 * Keeps the Worker's own functions as a shared server, and its models as shared endpoints. Tenants
 * copy them like any others.
 */
export class FunctionServer {
  readonly #options: Options;
  readonly #deployed: Deployed | undefined;
  readonly #models: Deployed["models"];
  #updated: Promise<void> | undefined;
  #failed = false;

  constructor(options: Options, deployed?: Deployed) {
    this.#options = options;
    this.#deployed = deployed?.tools.size ? deployed : undefined;
    this.#models = deployed?.models ?? new Map();
  }

  /** A deploy restarts every object, so one success is enough. A failure holds up nothing else. */
  update(): Promise<void> {
    this.#updated ??= this.#update().catch((error) => {
      if (!this.#failed) logFault("functions_left_out", error);
      this.#failed = true;
      this.#updated = undefined;
    });
    return this.#updated;
  }

  async #update(): Promise<void> {
    const { database, store, index, vault } = this.#options;
    this.#updateModels();
    const before = readState(database, "functionServer");
    if (before !== null && before !== this.#deployed?.name) {
      store.delete("server", before);
      index.deleteServer(before);
      writeState(database, "functionServer", null);
    }
    if (!this.#deployed) return;

    const { name, description, timeout_seconds } = this.#deployed;
    const tools = [...this.#deployed.tools.values()].map((tool) => tool.definition);
    const version = digest(JSON.stringify([description, timeout_seconds, tools]));
    const secrets = await vault.seal("{}");
    const stored = store.own("server", name)?.value;
    if (stored?.listing.digest === version) return;
    if (stored && stored.source !== FUNCTIONS_SOURCE) {
      throw new Error(
        `A shared server is already named "${name}". Delete it, or give createBaton another server.name.`,
      );
    }
    database.transaction(() => {
      const { toolCount: tool_count, skipped } = index.putServer(name, description, tools);
      store.put("server", {
        ...{ name, source: FUNCTIONS_SOURCE, timeout_seconds, secrets },
        ...{ header_names: [], oauth: false, authorized: false, protocol: {} },
        listing: { description, digest: version, tool_count, skipped, warnings: [] },
      });
      writeState(database, "functionServer", name);
    });
  }

  #updateModels(): void {
    const { store } = this.#options;
    for (const name of store.names("endpoint")) {
      const removed = !this.#models.has(name) && store.isInWorker("endpoint", name);
      if (removed) store.delete("endpoint", name);
    }
    for (const [name, { model: _, ...settings }] of this.#models) {
      const endpoint = { name, base_url: WORKER_URL, model: name, ...settings };
      const stored = store.own("endpoint", name)?.value;
      if (stored && stored.base_url !== WORKER_URL) {
        const cause = `A shared endpoint is already named "${name}". Rename the model in createBaton, or delete the endpoint and deploy again.`;
        logFault("model_left_out", cause);
      } else if (!isDeepStrictEqual(stored, endpoint)) store.put("endpoint", endpoint);
    }
  }
}
