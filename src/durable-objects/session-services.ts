import type { Catalog, EarlySearch } from "../loader/catalog/catalog.ts";
import { CatalogMemory } from "../loader/catalog/catalog-memory.ts";
import type { Library } from "../loader/library/library.ts";
import { withinConnectionLimit } from "../runs/session/connection-limit.ts";
import type { SessionAddress } from "../runs/session/ownership.ts";
import type { ChildNews, ChildSession, SessionServices } from "../runs/session-services.ts";
import { withFunctions } from "../sources/functions.ts";
import { toolSources } from "../sources/registry.ts";
import type { TenantAccount } from "../tenants/admission/admission.ts";
import { guardedFetch } from "../tenants/security/outbound.ts";
import { vaultOf } from "../tenants/security/vault.ts";
import type { UserNotes } from "../tenants/users/notes.ts";
import { type Env, isLocal, sessionStub, tenantStub } from "./env.ts";
import { r2Bucket } from "./r2-bucket.ts";
import { reachable } from "./retries.ts";

import type { Tenant } from "./tenant.ts";

/** A child session's object, which has to be told its address. */
export interface ChildObject extends Omit<ChildSession, "followChild"> {
  followChild(
    address: SessionAddress,
    ...rest: Parameters<ChildSession["followChild"]>
  ): Promise<ChildNews>;
}

const catalogs = new CatalogMemory();

export function servicesOf(
  address: SessionAddress,
  env: Env,
  storage: DurableObjectStorage,
): SessionServices {
  const tenant = reachable<
    TenantAccount & UserNotes & Catalog & Library & Pick<Tenant, "tenantName">
  >(() => tenantStub(env, address.tenant));
  let early: { version: number; search: EarlySearch } | undefined;
  let name: string | undefined;
  // A worker's session is named after its parent's.
  const root = address.session.replace(/\/.*/, "");
  const caller = async () => {
    name ??= await tenant.tenantName();
    return { tenant: name, session: root };
  };
  return {
    session: address.session,
    tenantId: address.tenant,
    tenant,
    catalog: (version) => ({
      ...catalogs.of(address.tenant, version, tenant),
      async search(...asked) {
        const made = early?.version === version ? early.search : undefined;
        early = undefined;
        const isSame = made && JSON.stringify(made.asked) === JSON.stringify(asked);
        return isSame ? made.matches : tenant.search(...asked);
      },
    }),
    expectSearch(version, search) {
      early = { version, search };
    },
    child(session): ChildSession {
      const object = reachable<ChildObject>(() => sessionStub(env, address.tenant, session));
      return {
        followChild: (task, reply) =>
          object.followChild({ tenant: address.tenant, session }, task, reply),
        answerChild: object.answerChild,
        childChanges: object.childChanges,
        childCalls: object.childCalls,
        childFiles: object.childFiles,
        childActivity: object.childActivity,
        cancelChild: object.cancelChild,
        erase: object.erase,
      };
    },
    sources: withFunctions(toolSources, env.functions, caller),
    models: env.functions,
    bucket: env.BATON_FILES && r2Bucket(env.BATON_FILES, `${address.tenant}/${root}/`),
    vault: vaultOf(env.BATON_SECRET_KEY),
    fetch: withinConnectionLimit(guardedFetch({ local: isLocal(env) })),
    flush: () => storage.sync(),
    setAlarm: (time) => void (time === null ? storage.deleteAlarm() : storage.setAlarm(time)),
  };
}
