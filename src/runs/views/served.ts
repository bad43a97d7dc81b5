import type { Run } from "../../api/runs.ts";
import { totalTokens, type Usage } from "../../api/usage.ts";
import type { FinishedChild, Served } from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";

/** A worker's run, as its parent hears of it. */
export type ChildRun = Run & { served?: Served };

/** Goes by the endpoints that spent tokens, in the run itself and in its workers. */
export function servedOf(record: RunRecord): Served {
  const { endpoints } = record.settings.config;
  const told = new Map<string, Served | undefined>();
  let escalated = false;
  for (const entry of record.entries) {
    if (entry.type === "run.escalated") escalated = true;
    if (entry.type !== "child.finished") continue;
    told.set(entry.event.child, (entry.detail as Pick<FinishedChild, "served">)?.served);
  }
  const workers = [...record.children].map(([id, { usage }]) => told.get(id) ?? guess(usage));
  const unpriced = [...record.usageByEndpoint].some(
    ([name, usage]) => totalTokens(usage) > 0 && !endpoints[name]?.price,
  );
  return {
    escalated: escalated || workers.some((worker) => worker.escalated),
    unpriced: unpriced || workers.some((worker) => worker.unpriced),
  };
}

/** For a worker that has reported only its usage. */
function guess(usage: Usage): Served {
  return { escalated: false, unpriced: totalTokens(usage) > 0 && usage.cost === 0 };
}
