import type { EarlySearch } from "../loader/catalog/catalog.ts";
import { CatalogMemory } from "../loader/catalog/catalog-memory.ts";
import type { Recording } from "../runs/journal/actions.ts";
import { withinConnectionLimit } from "../runs/session/connection-limit.ts";
import type { SessionAddress } from "../runs/session/ownership.ts";
import type { ChildNews, ChildSession, SessionServices } from "../runs/session-services.ts";
import { withFunctions } from "../sources/functions.ts";
import { toolSources } from "../sources/registry.ts";
import { layered } from "../storage/bucket.ts";
import { guardedFetch } from "../tenants/security/outbound.ts";
import { vaultOf } from "../tenants/security/vault.ts";
import { type Env, isLocal, sessionStub, tenantStub } from "./env.ts";
import { r2Bucket } from "./r2-bucket.ts";
import { reachable } from "./retries.ts";
import type { TenantObject } from "./tenant.ts";

/** A child session's object, which has to be told its address. */
export interface ChildObject extends Omit<ChildSession, "followChild"> {
  followChild(
    address: SessionAddress,
    ...rest: Parameters<ChildSession["followChild"]>
  ): Promise<ChildNews>;
}

const catalogs = new CatalogMemory();

/** A replay's effects send no call. This keeps it so, whatever is added to them. */
function noSource(): never {
  throw new Error("A replay may not connect to a server.");
}

export function servicesOf(
  address: SessionAddress,
  env: Env,
  storage: DurableObjectStorage,
): SessionServices {
  const tenant = reachable<TenantObject>(() => tenantStub(env, address.tenant));
  let early: { version: number; search: EarlySearch } | undefined;
  let name: string | undefined;
  // A worker's session is named after its parent's.
  const root = address.session.replace(/\/.*/, "");
  const caller = async () => {
    name ??= await tenant.tenantName();
    return { tenant: name, session: root };
  };
  const { replayOf } = address;
  const bucketOf = (session: string) =>
    env.BATON_FILES && r2Bucket(env.BATON_FILES, `${address.tenant}/${session}/`);
  const sources = withFunctions(toolSources, env.functions, caller);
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
          object.followChild({ tenant: address.tenant, session, replayOf }, task, reply),
        answerChild: object.answerChild,
        childChanges: object.childChanges,
        childCalls: object.childCalls,
        childActions: object.childActions,
        childFiles: object.childFiles,
        childActivity: object.childActivity,
        cancelChild: object.cancelChild,
        erase: object.erase,
      };
    },
    recording: (session, run) =>
      reachable<{ recording(run: string): Promise<Recording> }>(() =>
        sessionStub(env, address.tenant, session),
      ).recording(run),
    sources: replayOf ? { ...sources, ofKind: noSource } : sources,
    models: env.functions,
    bucket: replayOf ? layered(bucketOf(root), bucketOf(replayOf)) : bucketOf(root),
    vault: vaultOf(env.BATON_SECRET_KEY),
    fetch: withinConnectionLimit(guardedFetch({ local: isLocal(env) })),
    collectorFetch: guardedFetch({ local: isLocal(env) }),
    flush: () => storage.sync(),
    setAlarm: (time) => void (time === null ? storage.deleteAlarm() : storage.setAlarm(time)),
  };
}
