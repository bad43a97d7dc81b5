import { BatonError } from "../../api/errors.ts";
import { logFault } from "../../api/log.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import type { ConfigStore } from "../config/config-store.ts";
import { digest } from "../security/credentials.ts";
import { readState, writeState } from "../state.ts";
import type { ServersOptions } from "./servers.ts";

const SOURCE = "functions";

/** The functions that this deploy of the Worker was made with. */
export interface Deployed {
  name: string;
  description: string;
  timeout_seconds: number;
  tools: Map<string, { definition: ToolDefinition }>;
}

type Options = Pick<ServersOptions, "database" | "store" | "index" | "vault">;

/** Keeps the Worker's own functions as a shared server, which tenants copy like any other. */
export class FunctionServer {
  readonly #options: Options;
  readonly #deployed: Deployed | undefined;
  #updated: Promise<void> | undefined;
  #failed = false;

  constructor(options: Options, deployed?: Deployed) {
    this.#options = options;
    this.#deployed = deployed?.tools.size ? deployed : undefined;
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
    if (stored && stored.source !== SOURCE) {
      throw new Error(
        `A shared server is already named "${name}". Delete it, or give createBaton another server.name.`,
      );
    }
    database.transaction(() => {
      const { toolCount: tool_count, skipped } = index.putServer(name, description, tools);
      store.put("server", {
        ...{ name, source: SOURCE, timeout_seconds, secrets },
        ...{ header_names: [], oauth: false, authorized: false, protocol: {} },
        listing: { description, digest: version, tool_count, skipped, warnings: [] },
      });
      writeState(database, "functionServer", name);
    });
  }
}

/** For a request that would replace or delete a server. */
export function refuseFunctionServer(store: ConfigStore, name: string): void {
  if (store.own("server", name)?.value.source !== SOURCE) return;
  throw new BatonError(
    "conflict",
    `The server "${name}" holds the Worker's own functions. Change them in its code, and deploy.`,
  );
}
