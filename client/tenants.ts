import { segment, type Transport } from "./transport.ts";
import type {
  KeySummary,
  NewKey,
  NewTenant,
  Page,
  PageQuery,
  Tenant,
  TenantChange,
  TenantEntry,
  UsagePage,
  UsageQuery,
} from "./types.ts";

/** One tenant's keys. A key itself is shown only when it is made. */
export class Keys {
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, path: string) {
    this.#transport = transport;
    this.#path = path;
  }

  list(): Promise<Page<KeySummary>> {
    return this.#transport.json({ method: "GET", path: this.#path });
  }

  create(key: NewKey = {}): Promise<KeySummary & { key: string }> {
    return this.#transport.json({ method: "POST", path: this.#path, body: key });
  }

  async rotate(id: string): Promise<KeySummary & { key: string }> {
    return this.#transport.json({ method: "POST", path: `${this.#path}/${segment(id)}/rotate` });
  }

  async revoke(id: string): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: `${this.#path}/${segment(id)}` });
  }
}

/** These need the admin key. */
export class Tenants {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  create(tenant: NewTenant): Promise<Tenant & { key: string }> {
    return this.#transport.json({ method: "POST", path: "/v1/tenants", body: tenant });
  }

  list(query?: PageQuery): Promise<Page<TenantEntry>> {
    return this.#transport.json({ method: "GET", path: "/v1/tenants", query });
  }

  async get(id: string): Promise<Tenant> {
    return this.#transport.json({ method: "GET", path: pathOf(id) });
  }

  async change(id: string, change: TenantChange): Promise<Tenant> {
    return this.#transport.json({ method: "PATCH", path: pathOf(id), body: change });
  }

  async delete(id: string): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: pathOf(id) });
  }

  async usage(id: string, query?: UsageQuery): Promise<UsagePage> {
    return this.#transport.json({ method: "GET", path: `${pathOf(id)}/usage`, query });
  }

  keys(id: string): Keys {
    return new Keys(this.#transport, `${pathOf(id)}/keys`);
  }
}

function pathOf(tenant: string): string {
  return `/v1/tenants/${segment(tenant)}`;
}
