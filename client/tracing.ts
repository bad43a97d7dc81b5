import type { Transport } from "./transport.ts";
import type { Change, Tracing, TracingConfig } from "./types.ts";

const path = "/v1/tracing";

/**
 * Where the tenant's OpenTelemetry spans are sent.
 *
 * @example
 * await baton.tracing.put({ url: "https://otlp.example.com", headers: { "x-api-key": key } });
 * const { error } = await baton.tracing.get();
 */
export class TracingSetting {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Throws `not_found` while tracing is off. */
  get(): Promise<Tracing> {
    return this.#transport.json({ method: "GET", path });
  }

  put(config: TracingConfig): Promise<Tracing> {
    return this.#transport.json({ method: "PUT", path, body: config });
  }

  /** Changes only these fields, as a collection's `change` does. */
  change(change: Change<TracingConfig>): Promise<Tracing> {
    return this.#transport.json({ method: "PATCH", path, body: change });
  }

  /** Spans that have not been sent yet are dropped. */
  delete(): Promise<void> {
    return this.#transport.json({ method: "DELETE", path });
  }
}
