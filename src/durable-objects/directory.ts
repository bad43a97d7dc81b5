import { DurableObject } from "cloudflare:workers";
import { BatonError } from "../api/errors.ts";
import type { Page } from "../api/json.ts";
import type { PageQuery, TenantChange, TenantSettings } from "../api/tenants.ts";
import type { Database } from "../storage/database.ts";
import { migrate } from "../storage/formats.ts";
import { DIRECTORY_FORMAT } from "../tenants/format.ts";
import { pageOf } from "../tenants/pages.ts";
import { countSignIn, type SignIns } from "../tenants/security/sign-in-rate.ts";
import { databaseOf } from "./database.ts";
import { type Env, tenantStub } from "./env.ts";
import type { TenantObject } from "./tenant.ts";
import type { TenantNames } from "./tenant-methods/settings.ts";

export interface DirectoryEntry {
  /** The name that the operator gave. */
  id: string;
  created_at: string;
}

/**
 * Maps tenants' names to their internal ids. The operator's requests come here, and each tenant
 * once. As the deployment's one object, it also counts sign-ins, which have no tenant yet.
 */
export class Directory extends DurableObject<Env> implements TenantNames {
  readonly #database: Database;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    this.#database = databaseOf(ctx.storage);
    migrate(this.#database, DIRECTORY_FORMAT);
  }

  /** The name is taken first, so that no tenant ever exists which the operator cannot delete. */
  async create(
    name: string,
    tenant: string,
    keyHash: string,
    change: TenantChange,
  ): Promise<DirectoryEntry & TenantSettings> {
    const created_at = new Date().toISOString();
    const added = this.#database.query(
      "INSERT OR IGNORE INTO tenants VALUES (?, ?, ?) RETURNING name",
      name,
      tenant,
      created_at,
    );
    if (added.length === 0) {
      throw new BatonError(
        "conflict",
        `There is already a tenant "${name}". POST /v1/tenants/${name}/keys issues it a new key.`,
      );
    }
    try {
      return {
        id: name,
        created_at,
        ...(await tenantStub<TenantObject>(this.env, tenant).create(tenant, keyHash, change)),
      };
    } catch (error) {
      await this.delete(name);
      throw error;
    }
  }

  find(name: string): DirectoryEntry & { tenant: string } {
    const [entry] = this.#database.query<DirectoryEntry & { tenant: string }>(
      "SELECT name AS id, created_at, internal_id AS tenant FROM tenants WHERE name = ?",
      name,
    );
    if (!entry)
      throw new BatonError(
        "not_found",
        `There is no tenant "${name}". GET /v1/tenants lists them.`,
      );
    return entry;
  }

  nameOf(tenant: string): string {
    const sql = "SELECT name FROM tenants WHERE internal_id = ?";
    const [entry] = this.#database.query<{ name: string }>(sql, tenant);
    if (!entry) throw new BatonError("unauthorized", "This tenant was deleted.");
    return entry.name;
  }

  list({ after, limit }: PageQuery): Page<DirectoryEntry> {
    const rows = this.#database.query<DirectoryEntry>(
      "SELECT name AS id, created_at FROM tenants WHERE name > ? ORDER BY name LIMIT ?",
      after,
      limit + 1,
    );
    return pageOf(rows, limit, (row) => row.id);
  }

  /** Gives the milliseconds to wait, or 0. The count is stored, since an idle object is evicted. */
  countSignIn(address: string): number {
    const { kv } = this.ctx.storage;
    const counted = countSignIn(kv.get<SignIns>("sign-ins"), address, Date.now());
    if (typeof counted === "number") return counted;
    kv.put("sign-ins", counted);
    return 0;
  }

  async delete(name: string): Promise<void> {
    const { tenant } = this.find(name);
    await tenantStub<TenantObject>(this.env, tenant).erase();
    this.#database.query("DELETE FROM tenants WHERE name = ? AND internal_id = ?", name, tenant);
  }
}
