import { isBatonError } from "../../api/errors.ts";
import { logFault } from "../../api/log.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import { unlessAborted, within } from "../../http/deadline.ts";
import type { Database } from "../../storage/database.ts";
import type { ToolIndex } from "../servers/servers.ts";
import { readState, type SharedTools, writeState } from "../state.ts";
import { type Revision, SEARCH, type StoredServer } from "./config-entries.ts";
import type { ConfigStore } from "./config-store.ts";

/** The id of the tenant that holds the shared configuration. No key can name it. */
export const SHARED = "shared";
/** A tenant trusts its copy for this long, and a change waits until no such trust is left. */
export const COPY_LEASE_MS = 1000;
const PATIENCE_MS = 5000;
const RETRY_MS = 10_000;
const BATCH_CHARACTERS = 2_000_000;
/** A smaller catalog is cheap to copy, and a copy works while the source does not answer. */
export const LENT_ABOVE_TOOLS = 200;
/** Past this the source is busy: a tenth of what one object can serve. */
export const BUSY = { requests: 1000, withinMs: 10_000 };

export interface SharedChanges {
  /** `tools` is the JSON of a server's tools. */
  changes: (Revision & { tools?: string })[];
  more: boolean;
  /** From a relay: how much of the lease is left. */
  leaseMs?: number;
  /** The tenant is to read the source's catalog, so the changes come without their tools. */
  lends?: boolean;
  /** From now on the tenant is to ask its relay, and to keep its own copy of the tools. */
  busy?: boolean;
}

export interface SourceCatalog {
  toolCount(): number;
  tools(server: string): ToolDefinition[];
}

/** The operator's side of the shared configuration. */
export class SharedSource {
  readonly #store: ConfigStore;
  readonly #catalog: SourceCatalog;
  #load = { since: 0, requests: 0, wasBusy: false };
  /** The instance before this one may have just given a lease. */
  #leasedUntil = Date.now() + COPY_LEASE_MS;

  constructor(store: ConfigStore, catalog: SourceCatalog) {
    this.#store = store;
    this.#catalog = catalog;
  }

  /** Counts a request from a tenant or a relay, and says whether there are too many. */
  countRequest(): boolean {
    const { since, requests } = this.#load;
    const age = Date.now() - since;
    if (age >= BUSY.withinMs) {
      const wasBusy = requests > BUSY.requests && age < 2 * BUSY.withinMs;
      this.#load = { since: Date.now(), requests: 0, wasBusy };
    }
    return ++this.#load.requests > BUSY.requests || this.#load.wasBusy;
  }

  /** `mayBorrow`: the tenant would read this catalog, rather than keep a copy of the tools. */
  changesAfter(revision: number, mayBorrow = false): SharedChanges {
    const busy = this.countRequest();
    const lends = mayBorrow && !busy && this.#catalog.toolCount() > LENT_ABOVE_TOOLS;
    this.#leasedUntil = Date.now() + COPY_LEASE_MS;
    const changes: SharedChanges["changes"] = [];
    let characters = 0;
    let change = this.#store.changeAfter(revision);
    while (change && characters < BATCH_CHARACTERS) {
      const tools =
        change.kind === "server" && change.body && !lends
          ? JSON.stringify(this.#catalog.tools(change.name))
          : undefined;
      changes.push({ ...change, tools });
      characters += change.name.length + (change.body?.length ?? 0) + (tools?.length ?? 0);
      change = this.#store.changeAfter(change.revision);
    }
    return { changes, more: change !== undefined, lends, busy };
  }

  /** Resolves once every tenant would see what is stored now. */
  async inForce(): Promise<void> {
    const wait = this.#leasedUntil - Date.now();
    if (wait > 0) await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

export const inTime = (reply: Promise<SharedChanges>): Promise<SharedChanges> =>
  within(PATIENCE_MS, undefined, (signal) => unlessAborted(reply, signal));

export interface SharedCopyOptions {
  database: Database;
  store: ConfigStore;
  index: ToolIndex;
  askSource(revision: number, mayBorrow: boolean): Promise<SharedChanges>;
  askRelay(revision: number): Promise<SharedChanges>;
}

/**
 * A tenant's copy of the shared configuration, in its own tables. The shared tools are in its own
 * search index too, unless it borrows the source's catalog, which then is all of its own.
 */
export class SharedCopy {
  readonly #options: SharedCopyOptions;
  #trustedUntil = 0;
  /** A relay's answer may be a second old. */
  #needsLatest = false;
  #sharedTools: SharedTools;
  #updating: Promise<void> | undefined;

  constructor(options: SharedCopyOptions) {
    this.#options = options;
    this.#sharedTools = readState(options.database, "sharedTools");
  }

  /** Whether the catalog to read is the source's. A tenant that has outgrown that copies it first. */
  async borrows(): Promise<boolean> {
    if (this.#sharedTools === "borrowed" && !this.#mayBorrow()) {
      this.#startCopying();
      this.distrust();
    }
    if (this.#sharedTools === "copying") await this.update();
    return !this.hasTools;
  }

  get hasTools(): boolean {
    return this.#sharedTools === "copied";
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
    this.#needsLatest = true;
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
    const { database, askSource, askRelay } = this.#options;
    for (;;) {
      const asked = Date.now();
      const revision = readState(database, "mirrored");
      const relayed = readState(database, "relayed");
      const direct = !relayed || this.#needsLatest;
      this.#needsLatest = false;
      const mayBorrow = this.#mayBorrow();
      const reply = await inTime(direct ? askSource(revision, mayBorrow) : askRelay(revision));
      if (reply.busy && !relayed) writeState(database, "relayed", true);
      // `uncover` went back meanwhile, or the tenant got a server of its own.
      if (readState(database, "mirrored") !== revision) continue;
      if (reply.lends && !this.#mayBorrow()) continue;
      if (reply.lends) this.#startBorrowing();
      else if (this.#sharedTools === "borrowed") {
        this.#startCopying();
        continue;
      }
      for (const change of reply.changes) database.transaction(() => this.#apply(change));
      if (reply.more || (reply.lends && !this.#mayBorrow())) continue;
      if (this.#sharedTools === "copying") this.#setSharedTools("copied");
      this.#trustedUntil = asked + (reply.leaseMs ?? COPY_LEASE_MS);
      return;
    }
  }

  /** Its own servers are ranked together with the shared ones, and it pays for its own embeddings. */
  #mayBorrow(): boolean {
    const { database, store } = this.#options;
    const embeds = [store.own("search", SEARCH), store.shared("search", SEARCH)].some(
      (setting) => setting?.value.embeddings,
    );
    return !embeds && !readState(database, "relayed") && !store.hasOwn("server");
  }

  #startBorrowing(): void {
    if (this.#sharedTools === "borrowed") return;
    const { store, index } = this.#options;
    for (const server of store.names("server")) index.deleteServer(server);
    this.#setSharedTools("borrowed");
  }

  #startCopying(): void {
    writeState(this.#options.database, "mirrored", 0);
    this.#setSharedTools("copying");
  }

  #setSharedTools(state: SharedTools): void {
    writeState(this.#options.database, "sharedTools", state);
    this.#sharedTools = state;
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
