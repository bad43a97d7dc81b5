import type { RunQuery } from "../../api/run-search.ts";
import type { ComparisonQuery, SummaryQuery } from "../../api/run-summary.ts";
import type { SessionQuery, UsageQuery } from "../../api/tenants.ts";
import { compareVersions } from "../../tenants/runs/comparison.ts";
import { withStates } from "../../tenants/runs/session-states.ts";
import { summarize } from "../../tenants/runs/summary.ts";
import { readState } from "../../tenants/state.ts";
import type { TenantLife } from "../tenant-life.ts";
import type { Methods } from "./types.ts";

/** A tenant's sessions, the search of their runs, and what they used. */
export const historyMethods = {
  listSessions(life, query: SessionQuery) {
    const { sessions, runs } = life.live;
    return query.states ? withStates(runs, sessions.search(query)) : sessions.search(query);
  },

  deleteSession: (life, name: string, user?: string) => life.live.sessions.delete(name, user),
  searchRuns: async (life, query: RunQuery) => indexing(life, await life.live.runs.search(query)),
  summarizeRuns: async (life, query: SummaryQuery) =>
    indexing(life, await life.live.runs.read((index) => summarize(index, query))),

  async compareVersions(life, agent: string, query: ComparisonQuery) {
    const { store, runs } = await life.current();
    return indexing(life, await runs.read((index) => compareVersions(store, index, agent, query)));
  },

  usage(life, query: UsageQuery) {
    const { ledger, database } = life.live;
    return { ...ledger.usage(query, Date.now()), limits: readState(database, "settings").limits };
  },
} satisfies Methods;

/** Has the alarm go on with an index that is incomplete. */
async function indexing<Reply extends { incomplete?: true }>(life: TenantLife, reply: Reply) {
  if (reply.incomplete) await life.wakeBy(Date.now());
  return reply;
}
