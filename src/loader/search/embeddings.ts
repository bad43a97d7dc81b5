import { BatonError, isBatonError } from "../../api/errors.ts";
import { logFault } from "../../api/log.ts";
import type { SearchConfig, SearchStatus } from "../../api/search.ts";
import { addUsage, NO_USAGE, type Usage } from "../../api/usage.ts";
import { embed, estimateEmbedding } from "../../models/embed.ts";
import { costOf } from "../../models/tokens.ts";
import type { Database } from "../../storage/database.ts";
import type { Budget } from "../../tenants/admission/budget.ts";
import type { Ledger } from "../../tenants/admission/ledger.ts";
import { type Entry, SEARCH } from "../../tenants/config/config-entries.ts";
import { type ConfigStore, unknownName } from "../../tenants/config/config-store.ts";
import { openEndpoint } from "../../tenants/config/endpoints.ts";
import { digest } from "../../tenants/security/credentials.ts";
import type { Vault } from "../../tenants/security/vault.ts";
import { readState, writeState } from "../../tenants/state.ts";
import { partsOf } from "./search-parts.ts";
import { boundQuery } from "./search-terms.ts";
import { type Meanings, TEXT_CHARACTERS, type VectorStore } from "./search-vectors.ts";
import { quantize } from "./vectors.ts";

/** In the usage table, in an agent's place. No agent can have this name. */
const SPENDER = "(search)";
/** A search waits this long for its vectors. After a failure, searches do not ask for a while. */
const QUERY_MS = { wait: 5_000, rest: 30_000 };
export const RETRY_MS = { first: 2_000, most: 15 * 60_000 };
const BATCH_MS = 60_000;
/** After this long the alarm is handed back, since it has other work too. */
const WORK_MS = 10_000;
/** A run searches for its task more than once. */
const QUERIES_KEPT = 16;

type Endpoint = Entry<"endpoint">;

export interface EmbeddingsOptions {
  database: Database;
  store: ConfigStore;
  vault: Vault;
  ledger: Ledger;
  budget: Budget;
  vectors: VectorStore;
  fetch: typeof fetch;
}

/** Keeps a tenant's vectors in step with its catalog and its setting, and embeds its queries. */
export class Embeddings {
  readonly #options: EmbeddingsOptions;
  readonly #queries = new Map<string, Promise<Meanings | undefined>>();
  readonly #inFlight = new Set<Usage>();
  #queryFault: { revision: string; error: string; retryAt: number } | undefined;

  constructor(options: EmbeddingsOptions) {
    this.#options = options;
  }

  /** Nothing changes unless the endpoint gives a vector. Null deletes the tenant's own setting. */
  async configure(config: SearchConfig | null): Promise<void> {
    const { database, store, vectors } = this.#options;
    const name = config?.embeddings;
    const [probe] = name
      ? await this.#embed(store.get("endpoint", name), ["search"], BATCH_MS)
      : [];
    if (config) store.put("search", { name: SEARCH, ...config });
    else if (store.own("search", SEARCH)) store.delete("search", SEARCH);
    if (probe && probe.length !== vectors.dimensions()) this.#forget();
    this.#queryFault = undefined;
    writeState(database, "embeddingFault", null);
  }

  status(): SearchStatus {
    const { store, vectors } = this.#options;
    const setting = store.find("search", SEARCH);
    const name = setting?.value.embeddings ?? null;
    const shared = setting !== null && (setting.shared || store.holdsShared);
    const endpoint = this.#endpoint();
    const stalled = endpoint && !vectors.isComplete() ? this.#batchFault(endpoint) : undefined;
    const error = endpoint
      ? (stalled ?? standing(endpoint, this.#queryFault))?.error
      : name && unknownName("endpoint", name, shared).message;
    const configured = setting !== null;
    return { embeddings: name, configured, shared, ...vectors.progress(), error: error ?? null };
  }

  /** When `work` should next be called, if ever. */
  dueAt(): number | undefined {
    const endpoint = this.#endpoint();
    if (!endpoint || this.#options.vectors.isComplete()) return undefined;
    return Math.max(Date.now(), this.#batchFault(endpoint)?.retryAt ?? 0);
  }

  /** Embeds for a while. Each batch is stored as it comes, so a restart loses one at most. */
  async work(): Promise<void> {
    const { database, vectors } = this.#options;
    for (const until = Date.now() + WORK_MS; Date.now() < until; ) {
      const endpoint = this.#endpoint();
      const fault = endpoint && this.#batchFault(endpoint);
      const batch = endpoint && (fault?.retryAt ?? 0) <= Date.now() && vectors.nextBatch();
      if (!batch) return;
      try {
        const texts = batch.texts.map(({ text }) => text);
        const made = texts.length > 0 ? await this.#comparable(endpoint, texts, BATCH_MS) : [];
        if (made) vectors.save(batch, made);
        if (fault) writeState(database, "embeddingFault", null);
      } catch (error) {
        const failures = (fault?.failures ?? 0) + 1;
        const pause = Math.min(RETRY_MS.most, RETRY_MS.first * 2 ** (failures - 1));
        writeState(database, "embeddingFault", {
          ...this.#faultOf(endpoint, error, pause),
          failures,
        });
      }
    }
  }

  /** Undefined where search must go by words alone. */
  async meaningsOf(query: string): Promise<Meanings | undefined> {
    const endpoint = this.#endpoint();
    if (!endpoint || !this.#options.vectors.dimensions()) return undefined;
    const texts = partsOf(query).map(({ text }) => boundQuery(text, TEXT_CHARACTERS));
    const key = JSON.stringify(texts);
    if (!this.#queries.has(key) && texts.length > 0 && !this.#isResting(endpoint)) {
      this.#queries.set(key, this.#ask(endpoint, texts));
      const [oldest = ""] = this.#queries.keys();
      if (this.#queries.size > QUERIES_KEPT) this.#queries.delete(oldest);
    }
    const meanings = await this.#queries.get(key);
    if (!meanings) this.#queries.delete(key);
    return meanings;
  }

  /** Identifies the model in force, if there is one. */
  model(): string | undefined {
    const endpoint = this.#endpoint();
    return endpoint && modelOf(endpoint);
  }

  /** For a search that is not of the catalog. Undefined where it must go by words alone. */
  async vectorsOf(texts: string[]): Promise<Meanings | undefined> {
    const endpoint = this.#endpoint();
    if (!endpoint || this.#isResting(endpoint)) return undefined;
    return this.#ask(
      endpoint,
      texts.map((text) => boundQuery(text, TEXT_CHARACTERS)),
    );
  }

  #isResting(endpoint: Endpoint): boolean {
    return (standing(endpoint, this.#queryFault)?.retryAt ?? 0) > Date.now();
  }

  async #ask(endpoint: Endpoint, texts: string[]): Promise<Meanings | undefined> {
    try {
      const meanings = await this.#comparable(endpoint, texts, QUERY_MS.wait);
      this.#queryFault = undefined;
      return meanings;
    } catch (error) {
      this.#queryFault = this.#faultOf(endpoint, error, QUERY_MS.rest);
      return undefined;
    }
  }

  /**
   * The endpoint in force. Vectors that another model made are deleted here. The operator's setting
   * means the operator's endpoint, whatever the tenant has under that name.
   */
  #endpoint(): Endpoint | undefined {
    const { database, store } = this.#options;
    const setting = store.find("search", SEARCH);
    const name = setting?.value.embeddings;
    const endpoint = name ? store[setting.shared ? "shared" : "find"]("endpoint", name) : null;
    const model = endpoint ? modelOf(endpoint) : "";
    if (model !== readState(database, "embeddingModel")) {
      this.#forget();
      writeState(database, "embeddingModel", model);
    }
    return endpoint ?? undefined;
  }

  #forget(): void {
    this.#options.vectors.clear();
    this.#queries.clear();
  }

  /** Vectors that can be compared with the stored ones, unless the model was changed meanwhile. */
  async #comparable(endpoint: Endpoint, texts: string[], waitMs: number) {
    const made = await this.#embed(endpoint, texts, waitMs);
    const current = this.#endpoint();
    if (!current || modelOf(current) !== modelOf(endpoint)) return undefined;
    const [size, stored = size] = [made[0]?.length, this.#options.vectors.dimensions()];
    if (size === stored) return made;
    throw new BatonError(
      "endpoint_rejected",
      `Endpoint "${endpoint.value.name}" gives vectors of ${size} numbers, and gave ${stored} before. Save the search setting again, to embed the catalog anew.`,
    );
  }

  async #embed({ value, shared }: Endpoint, texts: string[], waitMs: number): Promise<Int8Array[]> {
    const { vault, ledger, budget, fetch } = this.#options;
    const priced = (input_tokens: number): Usage => {
      const usage = { ...NO_USAGE, input_tokens };
      return { ...usage, cost: costOf(value, usage) };
    };
    const count = (tokens: number) =>
      ledger.spend(SPENDER, value.name, shared, priced(tokens), Date.now());
    budget.check(Date.now(), undefined, [...this.#inFlight].reduce(addUsage, NO_USAGE));
    const reserved = priced(estimateEmbedding(texts));
    this.#inFlight.add(reserved);
    try {
      const endpoint = await openEndpoint(vault, value);
      const timeoutMs = Math.min(waitMs, value.timeout_seconds * 1000);
      return (await embed(endpoint, texts, { fetch, timeoutMs, count })).map(quantize);
    } finally {
      this.#inFlight.delete(reserved);
    }
  }

  #batchFault(endpoint: Endpoint) {
    return standing(endpoint, readState(this.#options.database, "embeddingFault"));
  }

  #faultOf(endpoint: Endpoint, error: unknown, pauseMs: number) {
    // An endpoint's refusal may quote the query, which no log may hold.
    const cause = isBatonError(error) ? error.code : error;
    logFault("embeddings_failed", cause, { tenant: readState(this.#options.database, "id") });
    const message = isBatonError(error) ? error.message : "Baton failed. Its log has the cause.";
    return { revision: revisionOf(endpoint), error: message, retryAt: Date.now() + pauseMs };
  }
}

function modelOf({ value }: Endpoint): string {
  return digest(JSON.stringify([value.base_url, value.model, value.parameters]));
}

function revisionOf({ shared, revision }: Endpoint): string {
  return `${shared ? "shared" : "own"}/${revision}`;
}

/** A fault ends when its endpoint is saved again, as with a new key. */
function standing<Fault extends { revision: string }>(endpoint: Endpoint, fault?: Fault | null) {
  return fault?.revision === revisionOf(endpoint) ? fault : undefined;
}
