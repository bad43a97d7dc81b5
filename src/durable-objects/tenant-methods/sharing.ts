import { listNames } from "../../loader/names/pattern-audit.ts";
import { SharedRelay } from "../../tenants/config/shared-relay.ts";
import { SHARED } from "../../tenants/config/sharing.ts";
import { tenantStub } from "../env.ts";
import type { TenantLife } from "../tenant-life.ts";
import type { SharedTenant } from "../tenant-parts.ts";
import type { Implementing } from "./types.ts";

/** An object that is a relay is no tenant, and stores nothing. */
const relays = new WeakMap<TenantLife, SharedRelay>();

/** What tenants ask of the object that holds the shared configuration, and of its relays. */
export const sharingMethods: Implementing<SharedTenant> = {
  async sharedChanges(life, revision, mayBorrow) {
    const { source } = await life.current();
    life.refreshStaleServers();
    return source?.changesAfter(revision, mayBorrow) ?? { changes: [], more: false };
  },

  relayedChanges(life, revision) {
    const ask = (after: number) => tenantStub<SharedTenant>(life.env, SHARED).sharedChanges(after);
    const relay = relays.get(life) ?? new SharedRelay(ask);
    relays.set(life, relay);
    return relay.changesAfter(revision);
  },

  catalogNames(life) {
    const { catalog, source } = life.live;
    source?.countRequest();
    return listNames(catalog);
  },
};
