import { BatonError } from "../../api/errors.ts";
import type { Tracing, TracingConfig } from "../../api/tracing.ts";
import type { Database } from "../../storage/database.ts";
import type {
  Collector,
  CollectorRequest,
  CollectorState,
  Sealed,
} from "../admission/admission.ts";
import { knownSecrets } from "../security/known-secrets.ts";
import type { Vault } from "../security/vault.ts";
import { maskUrl } from "../servers/server-secrets.ts";
import { readState, writeState } from "../state.ts";
import type { ConfigStore } from "./config-store.ts";

/** A tenant's collector of traces. */
export class TracingSetting {
  readonly #database: Database;
  readonly #vault: Vault;

  constructor(database: Database, vault: Vault) {
    this.#database = database;
    this.#vault = vault;
  }

  view(): Tracing {
    const stored = readState(this.#database, "tracing");
    if (!stored) throw new BatonError("not_found", "Tracing is off. PUT /v1/tracing turns it on.");
    const { secrets: _, protobuf: __, ...view } = stored;
    return view;
  }

  get sealed(): Sealed | undefined {
    return readState(this.#database, "tracing")?.secrets;
  }

  /** `check` may refuse the save, in the same turn as its write. */
  async put({ content, ...address }: TracingConfig, check: () => void): Promise<Tracing> {
    const secrets = await this.#vault.seal(JSON.stringify(address));
    check();
    writeState(this.#database, "tracing", {
      url: maskUrl(address.url),
      header_names: Object.keys(address.headers ?? {}),
      content,
      error: null,
      secrets,
    });
    return this.view();
  }

  /** The body that would save it again, with its secrets. */
  async saved(): Promise<TracingConfig> {
    const { content } = this.view();
    return { ...JSON.parse(await this.#vault.open(this.sealed as Sealed)), content };
  }

  delete(): void {
    writeState(this.#database, "tracing", null);
  }

  /** What a run that is admitted now is told. */
  forRun(): { content: boolean } | undefined {
    const stored = readState(this.#database, "tracing");
    return stored ? { content: stored.content } : undefined;
  }

  async collector(
    store: ConfigStore,
    tenantName: string,
    request: CollectorRequest,
  ): Promise<Collector | null> {
    const stored = readState(this.#database, "tracing");
    if (!stored) return null;
    const { secrets: address, content, error, protobuf = false } = stored;
    const mcpServers = request.servers.filter((name) => {
      const server = store.find("server", name)?.value;
      return server && (server.source ?? "mcp") === "mcp";
    });
    const parts = { database: this.#database, vault: this.#vault, store };
    const secrets =
      content && request.content ? await knownSecrets(parts, request.user) : undefined;
    return { address, state: { error, protobuf }, tenantName, mcpServers, secrets };
  }

  noteExport(address: Sealed, state: CollectorState): void {
    const stored = readState(this.#database, "tracing");
    if (stored?.secrets === address) writeState(this.#database, "tracing", { ...stored, ...state });
  }
}
