import { setTimeout } from "node:timers/promises";
import type { Baton, EndpointConfig } from "../../client/index.ts";
import { unless } from "../connection.ts";
import { reasonOf } from "../errors.ts";
import { tell } from "../terminal.ts";

const ENDPOINT = "local-embeddings";
/** A small catalog is embedded before the first run. A large one goes on in the background. */
const PATIENCE_MS = 15_000;

/** Search is pointed at the local model when that first appears. A later choice of the user's stays. */
export async function setUpSearch(baton: Baton, local: EndpointConfig | undefined): Promise<void> {
  const known = await unless("not_found", baton.endpoints.get(ENDPOINT));
  const { embeddings } = await baton.search.get();
  if (!local) {
    if (embeddings === ENDPOINT) await baton.search.delete();
    if (known) await baton.endpoints.delete(ENDPOINT);
    return;
  }
  await baton.endpoints.put(ENDPOINT, local);
  if (known || embeddings) return;
  try {
    await baton.search.put({ embeddings: ENDPOINT });
  } catch (error) {
    tell(`Search goes without the local embeddings model. ${reasonOf(error)}`);
    await baton.endpoints.delete(ENDPOINT);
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
