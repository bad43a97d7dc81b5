import type { Run } from "../api/runs.ts";
import type { Submission } from "../runs/session/admit.ts";
import type { Account } from "../tenants/admission/admit.ts";
import type { Indexable } from "../tenants/runs/run-search.ts";
import { ScheduleStore } from "../tenants/schedules/schedule-store.ts";
import { Scheduler } from "../tenants/schedules/scheduler.ts";
import type { Vault } from "../tenants/security/vault.ts";
import { readState } from "../tenants/state.ts";
import { NO_EPOCH } from "../tenants/users/users.ts";
import { type Env, sessionStub } from "./env.ts";
import { remote } from "./retries.ts";

/** What a schedule asks of a session. */
interface Startable {
  startRun(
    address: { tenant: string; session: string },
    submission: Submission,
    replyMode: { mode: "background" },
  ): Promise<{ run: Run } | { stream: unknown }>;
}

type Parts = Pick<Account, "database" | "store" | "users" | "runs"> & { vault: Vault };

/** Joins a tenant's scheduler to the Session objects in which it starts runs. */
export function openScheduler(env: Env, { database, store, vault, users, runs }: Parts): Scheduler {
  return new Scheduler({
    store: new ScheduleStore(database, ({ session, id }) => runs.index.statusOf(session, id)),
    vault,
    checkNames({ agent, user }) {
      store.get("agent", agent);
      if (user !== undefined) users.enter(user);
    },
    async statusOf(run) {
      const session = sessionStub<Indexable>(env, readState(database, "id"), run.session);
      const entry = await session.runEntry(run.id);
      return entry ? JSON.parse(entry.body).status : undefined;
    },
    async start({ session, id }, request) {
      const tenant = readState(database, "id");
      const { user } = request;
      const epoch = user && (users.epochOf(user) ?? NO_EPOCH);
      // A schedule acts for no user but the one that it names.
      const submission: Submission = { id, request, epoch, anonymous: true, scheduled: true };
      const object = remote<Startable>(() => sessionStub(env, tenant, session));
      const reply = await object.startRun({ tenant, session }, submission, { mode: "background" });
      if ("run" in reply) return reply.run;
      throw new Error("A run in the background was answered with a stream.");
    },
  });
}
