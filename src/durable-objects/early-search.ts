import { modeOf } from "../agent/mode.ts";
import type { Agent } from "../api/agents.ts";
import type { EarlySearch } from "../loader/catalog/catalog.ts";
import { searchForOffer } from "../loader/text/offer.ts";
import { SEARCH } from "../tenants/config/config-entries.ts";
import type { TenantLife } from "./tenant-life.ts";

/** Does a run's first search as it is admitted, which saves it a call, unless that needs the network. */
export async function searchEarly(
  tenant: TenantLife,
  agent?: Agent,
  task?: string,
): Promise<EarlySearch | undefined> {
  if (task === undefined || agent?.kind !== "tools" || modeOf(agent).opensWith !== "offer") return;
  const { store, catalog, borrowed } = tenant.live;
  if (store.find("search", SEARCH)?.value.embeddings || (await borrowed())) return;
  const scope = agent.servers ?? null;
  const asked = searchForOffer(scope, catalog.servers(scope), task);
  return asked && { asked, matches: catalog.search(...asked) };
}
