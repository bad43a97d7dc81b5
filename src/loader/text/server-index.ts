import { Buffer } from "node:buffer";
import type { ServerSummary } from "../catalog/catalog.ts";
import { leading, oneLine, quote } from "./quoting.ts";
import type { LoaderWords } from "./wording.ts";

/** The longest descriptions with which every server fits are the ones shown. */
const DESCRIPTION_CHARACTERS = [240, 140, 80];
const RANKED_DESCRIPTION_CHARACTERS = 100;
/** Nearly every server shares some word with a task, so a follow-up adds only from its best. */
const FOLLOW_UP_SERVERS = 8;

export interface ServerIndex {
  text: string;
  shown: string[];
  /** Whether the model has now seen every server. */
  complete: boolean;
}

export async function serverIndex(
  words: LoaderWords,
  servers: ServerSummary[],
  { bytes, except }: { bytes: number; except?: string[] },
  rank: () => Promise<string[]>,
): Promise<ServerIndex> {
  const seen = new Set(except);
  const unseen = servers.filter(({ name }) => !seen.has(name));
  if (unseen.length === 0) {
    return { text: except ? "" : words.noServers, shown: [], complete: true };
  }
  for (const characters of DESCRIPTION_CHARACTERS) {
    const describe = (server: ServerSummary) => line(words, server, characters);
    if (leading(servers, bytes, describe).length < servers.length) continue;
    return { text: unseen.map(describe).join("\n"), shown: namesOf(unseen), complete: true };
  }
  const byName = new Map(unseen.map((server) => [server.name, server]));
  const ranked = (await rank()).slice(0, except ? FOLLOW_UP_SERVERS : undefined);
  const relevant = ranked.flatMap((name) => byName.get(name) ?? []);
  const candidates = except ? relevant : [...new Set([...relevant, ...unseen])];
  const describe = (server: ServerSummary) => line(words, server, RANKED_DESCRIPTION_CHARACTERS);
  const shown = leading(
    candidates,
    bytes - Buffer.byteLength(words.moreServers(unseen.length)),
    describe,
  );
  const hidden = unseen.length - shown.length;
  const lines = shown.map(describe);
  if (hidden > 0 && (!except || shown.length > 0)) lines.push(words.moreServers(hidden));
  return { text: lines.join("\n"), shown: namesOf(shown), complete: hidden === 0 };
}

function line(
  words: LoaderWords,
  { name, description, toolCount }: ServerSummary,
  characters: number,
): string {
  const summary = oneLine(description, characters);
  const label = /^[\p{L}\p{N}_.-]+$/u.test(name) ? name : quote(name);
  return words.serverLine(label, toolCount, summary);
}

function namesOf(servers: ServerSummary[]): string[] {
  return servers.map(({ name }) => name);
}
