import { setTimeout } from "node:timers/promises";
import type { Baton, EndpointConfig } from "../../client/index.ts";
import { reasonOf } from "../errors.ts";
import { tell } from "../terminal.ts";
import { parkEndpoint, registerEndpoint } from "./registration.ts";
import type { StateFolder } from "./state.ts";

const ENDPOINT = "local-embeddings";
/** A small catalog is embedded before the first run. A large one goes on in the background. */
const PATIENCE_MS = 15_000;

/** Search is pointed at the local model unless it has a setting, which may be for words alone. */
export async function setUpSearch(
  baton: Baton,
  state: StateFolder,
  local: EndpointConfig | undefined,
): Promise<void> {
  const { embeddings, configured } = await baton.search.get();
  if (!local) {
    if (embeddings === ENDPOINT) await baton.search.delete();
    return parkEndpoint(baton, state, ENDPOINT);
  }
  await registerEndpoint(baton, state, ENDPOINT, local);
  if (configured) return;
  try {
    await baton.search.put({ embeddings: ENDPOINT });
  } catch (error) {
    tell(`Search goes without the local embeddings model. ${reasonOf(error)}`);
  }
}

/** Waits a little for the catalog to be embedded, and says how it is searched. */
export async function describeSearch(baton: Baton): Promise<string> {
  const until = Date.now() + PATIENCE_MS;
  for (;;) {
    const { embeddings, tools, embedded, error } = await baton.search.get();
    if (!embeddings) return "by words";
    if (error) return `by words for now. ${error}`;
    if (embedded === tools) return "by words and by meaning";
    if (Date.now() > until)
      return `by words, and by meaning for ${embedded} of ${tools} tools so far`;
    await setTimeout(100);
  }
}
