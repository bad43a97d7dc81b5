import type { Page } from "../../api/json.ts";
import type { ListedRun, RunQuery } from "../../api/run-search.ts";
import type { SessionSummary } from "../../api/tenants.ts";
import type { RunSearch } from "./run-search.ts";

/** Adds what the index of runs knows of each session, so that no session need be asked. */
export async function withStates(
  runs: RunSearch,
  { data, next }: Page<SessionSummary>,
): Promise<Page<SessionSummary>> {
  // A search first brings the index up to date.
  await runs.search({ limit: 1 });
  const newest = (query: Partial<RunQuery>): ListedRun | undefined => {
    const [body] = runs.index.page({ ...query, limit: 1 }).data;
    return body && JSON.parse(body);
  };
  const withState = (summary: SessionSummary) => {
    const session = summary.name;
    const latest = newest({ session });
    // Runs may be queued, or cancelled in the queue, behind the one whose turn it is.
    const mayBeBehind = latest?.status === "queued" || latest?.status === "cancelled";
    const run = (mayBeBehind && newest({ session, status: ["running", "waiting"] })) || latest;
    const status = run?.open_waits ? "waiting" : run?.status;
    return { ...summary, status: status ?? null, score: run?.reward?.score ?? null };
  };
  return { data: data.map(withState), next };
}
