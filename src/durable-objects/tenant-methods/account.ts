import type { SearchedAdmission } from "../../runs/session-services.ts";
import type { TenantAccount, TenantTracing } from "../../tenants/admission/admission.ts";
import { admitRun } from "../../tenants/admission/admit.ts";
import { SHARED } from "../../tenants/config/sharing.ts";
import { searchEarly } from "../early-search.ts";
import { tenantStub } from "../env.ts";
import type { TenantLife } from "../tenant-life.ts";
import { tenantName } from "./settings.ts";
import type { Implementing } from "./types.ts";

/** What a run asks of its tenant. */
export const accountMethods: Implementing<TenantAccount & TenantTracing> = {
  async admit(life, request): Promise<SearchedAdmission> {
    const parts = await life.current();
    const admission = admitRun(parts, request, Date.now());
    await wakeToErase(life, request.session);
    life.refreshStaleServers();
    return {
      ...admission,
      tracing: parts.tracing.forRun(),
      search: await searchEarly(life, admission.config.agent, request.task),
    };
  },

  renew: (life, renewal) => life.live.budget.renew(renewal, Date.now()),

  /** A deleted tenant takes a report too, so that its sender stops. */
  settle(life, report, entry) {
    life.stored?.budget.settle(report, Date.now());
    if (entry) life.stored?.runs.index.update(entry);
  },

  indexRun: (life, entry) => life.stored?.runs.index.update(entry),
  noteEndpoint: (life, name, up) => life.live.outages.note(name, up, Date.now()),
  noteExport: (life, address, state) => life.unlessDeleted?.tracing.noteExport(address, state),

  async noteUpload(life, session, user, epoch) {
    const { users, sessions } = life.live;
    if (user !== undefined) users.enter(user, epoch);
    sessions.noteUpload(session, user, Date.now());
    await wakeToErase(life, session);
  },

  async collector(life, request) {
    const parts = life.unlessDeleted;
    return parts?.tracing.collector(parts.store, await tenantName(life), request) ?? null;
  },

  /** A user's credential comes with the address that it is for, so it cannot be sent to an older. */
  async serverAccess(life, name, user) {
    const { servers, signIns } = await life.current();
    const server = servers.access(name);
    return server && { ...server, per_user: signIns.access(name, user) };
  },

  userToken: (life, holder, id, refusal) => life.live.credentials.token(holder, id, refusal),
  refuseCredential: (life, holder, id) => life.live.credentials.refuse(holder, id),
  watchCredential: async (life, holder, session) =>
    (await life.current()).signIns.watch(holder, session),

  async serverToken(life, name, credential, refusal) {
    const { store, grants } = await life.current();
    return store.get("server", name).shared
      ? tenantStub<TenantAccount>(life.env, SHARED).serverToken(name, credential, refusal)
      : grants.token(name, credential, refusal);
  },

  catalogVersion: async (life) => (await life.current()).store.catalogVersion(),

  async refreshServer(life, name) {
    const { store, servers, copy } = await life.current();
    if (store.get("server", name).shared) {
      await tenantStub<TenantAccount>(life.env, SHARED).refreshServer(name);
      copy?.distrust();
    } else await servers.refresh(name);
    return accountMethods.catalogVersion(life);
  },
};

async function wakeToErase(life: TenantLife, session: string): Promise<void> {
  const retention = life.live.sessions.retentionMs(session);
  if (retention !== null) await life.wakeBy(Date.now() + retention);
}
