import { isSameHost } from "../../api/endpoint-address.ts";
import { BatonError } from "../../api/errors.ts";
import type { Tracing, TracingConfig } from "../../api/tracing.ts";
import type { Database } from "../../storage/database.ts";
import type { Sealed } from "../admission/admission.ts";
import type { Vault } from "../security/vault.ts";
import { maskUrl } from "../servers/server-secrets.ts";
import { readState, writeState } from "../state.ts";

type Address = Pick<TracingConfig, "url" | "headers">;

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
    const { secrets: _, ...view } = stored;
    return view;
  }

  async put({ content, ...given }: TracingConfig, keepSecrets: boolean): Promise<Tracing> {
    const address = keepSecrets ? await this.#withStored(given) : given;
    writeState(this.#database, "tracing", {
      url: maskUrl(address.url),
      header_names: Object.keys(address.headers ?? {}),
      content,
      error: null,
      secrets: await this.#vault.seal(JSON.stringify(address)),
    });
    return this.view();
  }

  /** The body that would save it again, with its secrets. */
  async saved(): Promise<TracingConfig> {
    const { content } = this.view();
    const { secrets } = readState(this.#database, "tracing") as { secrets: Sealed };
    return { ...JSON.parse(await this.#vault.open(secrets)), content };
  }

  delete(): void {
    writeState(this.#database, "tracing", null);
  }

  /** Whoever could send the stored headers elsewhere could read them. */
  async #withStored(given: Address): Promise<Address> {
    const stored = readState(this.#database, "tracing");
    if (!stored) return given;
    const kept: Address = JSON.parse(await this.#vault.open(stored.secrets));
    const url = given.url === stored.url ? kept.url : given.url;
    if (given.headers || stored.header_names.length === 0) return { ...given, url };
    if (isSameHost(kept.url, url)) return { url, headers: kept.headers };
    throw new BatonError(
      "invalid_request",
      "The stored headers cannot go to another host. Give them again, or leave out keep_secrets.",
    );
  }
}
