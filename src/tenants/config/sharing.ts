import { isBatonError } from "../../api/errors.ts";
import { logFault } from "../../api/log.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import { unlessAborted, within } from "../../http/deadline.ts";
import type { Database } from "../../storage/database.ts";
import type { ToolIndex } from "../servers/servers.ts";
import { readState, writeState } from "../state.ts";
import type { Revision, StoredServer } from "./config-entries.ts";
import type { ConfigStore } from "./config-store.ts";

/** The id of the tenant that holds the shared configuration. No key can name it. */
export const SHARED = "shared";
/** A tenant trusts its copy for this long, and a change waits until no such trust is left. */
export const COPY_LEASE_MS = 1000;
const PATIENCE_MS = 5000;
const RETRY_MS = 10_000;
const BATCH_CHARACTERS = 2_000_000;

export interface SharedChanges {
  /** `tools` is the JSON of a server's tools. */
  changes: (Revision & { tools?: string })[];
  more: boolean;
}

/** The operator's side of the shared configuration. */
export class SharedSource {
  readonly #store: ConfigStore;
  readonly #tools: (server: string) => ToolDefinition[];
  /** The instance before this one may have just given a lease. */
  #leasedUntil = Date.now() + COPY_LEASE_MS;

  constructor(store: ConfigStore, tools: (server: string) => ToolDefinition[]) {
    this.#store = store;
    this.#tools = tools;
  }

  changesAfter(revision: number): SharedChanges {
    this.#leasedUntil = Date.now() + COPY_LEASE_MS;
    const changes: SharedChanges["changes"] = [];
    let characters = 0;
    let change = this.#store.changeAfter(revision);
    while (change && characters < BATCH_CHARACTERS) {
      const tools =
        change.kind === "server" && change.body
          ? JSON.stringify(this.#tools(change.name))
          : undefined;
      changes.push({ ...change, tools });
      characters += change.name.length + (change.body?.length ?? 0) + (tools?.length ?? 0);
      change = this.#store.changeAfter(change.revision);
    }
    return { changes, more: change !== undefined };
  }

  /** Resolves once every tenant would see what is stored now. */
  async inForce(): Promise<void> {
    const wait = this.#leasedUntil - Date.now();
    if (wait > 0) await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

export interface SharedCopyOptions {
  database: Database;
  store: ConfigStore;
  index: ToolIndex;
  changesAfter(revision: number): Promise<SharedChanges>;
}

/** A tenant's copy of the shared configuration, in its own tables and its own search index. */
export class SharedCopy {
  readonly #options: SharedCopyOptions;
  #trustedUntil = 0;
  #updating: Promise<void> | undefined;

  constructor(options: SharedCopyOptions) {
    this.#options = options;
  }

  /** While the source cannot be reached, the tenant goes on with the copy that it has. */
  async update(): Promise<void> {
    const asked = Date.now();
    while (this.#trustedUntil <= asked) {
      this.#updating ??= this.#fetchChanges()
        .catch((error) => {
          logFault("shared_configuration_unavailable", error);
          this.#trustedUntil = Date.now() + RETRY_MS;
        })
        .finally(() => {
          this.#updating = undefined;
        });
      await this.#updating;
    }
  }

  distrust(): void {
    this.#trustedUntil = 0;
  }

  /** The tenant's own server is gone, so a shared one of that name needs its tools again. */
  uncover(server: string): void {
    const { database, store } = this.#options;
    const copy = store.shared("server", server);
    if (!copy) return;
    writeState(database, "mirrored", Math.min(readState(database, "mirrored"), copy.revision - 1));
    this.distrust();
  }

  async #fetchChanges(): Promise<void> {
    const { database, changesAfter } = this.#options;
    for (;;) {
      const asked = Date.now();
      const revision = readState(database, "mirrored");
      const { changes, more } = await within(PATIENCE_MS, undefined, (signal) =>
        unlessAborted(changesAfter(revision), signal),
      );
      // `uncover` went back meanwhile.
      if (readState(database, "mirrored") !== revision) continue;
      for (const change of changes) database.transaction(() => this.#apply(change));
      if (more) continue;
      this.#trustedUntil = asked + COPY_LEASE_MS;
      return;
    }
  }

  #apply(change: SharedChanges["changes"][number]): void {
    const { database, store, index } = this.#options;
    store.putCopy(change);
    writeState(database, "mirrored", change.revision);
    if (change.kind !== "server" || store.own("server", change.name)) return;
    if (!change.body || !change.tools) {
      index.deleteServer(change.name);
      return;
    }
    const server: StoredServer = JSON.parse(change.body);
    try {
      index.putServer(
        server.name,
        server.description ?? server.listing.description,
        JSON.parse(change.tools),
      );
    } catch (error) {
      // A full catalog must not hold up the changes that come after this one.
      if (!isBatonError(error, "too_large")) throw error;
      logFault("shared_server_left_out", error, { tenant: readState(database, "id") });
    }
  }
}
