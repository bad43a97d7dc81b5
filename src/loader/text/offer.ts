import { Buffer } from "node:buffer";
import {
  type EarlySearch,
  type Scope,
  type ServerSummary,
  type ToolName,
  toolCountOf,
} from "../catalog/catalog.ts";
import type { CatalogView, ReadTool } from "../catalog/catalog-view.ts";
import { RESERVED } from "../names/python-words.ts";
import { leading, oneLine } from "./quoting.ts";
import { briefSignature } from "./signatures.ts";

const SEARCHED_TOOLS = 6;
const LEAST_SCORE = 0.05;
/**
 * A small model tells similar tools apart less well than search does. So a task comes only with the
 * best match for each of its parts, and with those that are nearly as good.
 */
const OFFERED = { among: 12, leastLead: 0.45, most: 7 };
/** With the rest of the first request, under 6,000 bytes. */
const SIGNATURES_BYTES = 2_000;
/**
 * A catalog this small is shown whole. A task often needs a tool that it does not hint at, such as
 * one that looks up an id, and a prompt that is the same for every task stays in a prefix cache.
 */
const WHOLE_TOOLS = 40;
const WHOLE_BYTES = 12_000;
const SERVER_CHARACTERS = 240;

/** A tool that the model was shown without asking for it. */
export interface OfferedTool extends ToolName {
  /** What it is called in Python. */
  callee: string;
}

export interface Offer {
  signatures: string;
  tools: OfferedTool[];
  /** Whether the model has now been told of every tool. */
  complete: boolean;
}

export interface FoundTool {
  server: ServerSummary;
  read: ReadTool;
}

export interface OfferOptions {
  /** These are not shown again, and keep their names. */
  before: OfferedTool[];
  /** The most that a whole catalog may take of the model's context. */
  roomBytes: number;
}

/** What to show with a task: every tool if there are few, and otherwise the best matches. */
export async function offerFor(
  view: CatalogView,
  task: string,
  { before, roomBytes }: OfferOptions,
): Promise<Offer> {
  const { entries: servers } = await view.servers();
  const known = new Set(before.map(keyOf));
  const isNew = (found: FoundTool) => !known.has(keyOf(nameOf(found)));
  const offered = (tools: FoundTool[], calleeOf: Naming) =>
    tools.map((found) => ({ ...nameOf(found), callee: calleeOf(found) }));

  if (toolCountOf(servers) <= WHOLE_TOOLS) {
    const lists = servers.map(async (server) => on(server, await view.everyTool(server)));
    const all = (await Promise.all(lists)).flat();
    const calleeOf = naming(servers, all, before);
    if (Buffer.byteLength(byServer(all, calleeOf)) <= Math.min(WHOLE_BYTES, roomBytes)) {
      const added = all.filter(isNew);
      return {
        signatures: byServer(added, calleeOf),
        tools: offered(added, calleeOf),
        complete: true,
      };
    }
  }

  const best = await leadingTools(view, task);
  const calleeOf = naming(servers, best, before);
  const describe = (found: FoundTool) =>
    signatureOf(found, calleeOf, servers.length > 1 ? `${found.server.name}: ` : "");
  // The best comes last, next to the task, where a small model attends most.
  const added = leading(best, SIGNATURES_BYTES, describe).filter(isNew).reverse();
  return {
    signatures: added.map(describe).join("\n"),
    tools: offered(added, calleeOf),
    complete: false,
  };
}

/** The search that `offerFor` is sure to make for a task, if any. The task is a bounded query. */
export function searchForOffer(
  scope: Scope,
  servers: ServerSummary[],
  task: string,
): EarlySearch["asked"] | undefined {
  return toolCountOf(servers) > WHOLE_TOOLS ? [scope, task, OFFERED.among] : undefined;
}

/** The best matches of a search, without its weak tail. */
export async function bestTools(
  view: CatalogView,
  query: string,
  { most = SEARCHED_TOOLS, within }: { most?: number; within?: ServerSummary } = {},
): Promise<FoundTool[]> {
  const matches = await view.search(query, most, within);
  const strong = matches.filter(({ score }) => score >= LEAST_SCORE);
  return readMatches(view, strong);
}

async function leadingTools(view: CatalogView, task: string): Promise<FoundTool[]> {
  const matches = await view.search(task, OFFERED.among);
  const leaders = matches.filter(({ lead }) => lead >= OFFERED.leastLead);
  return readMatches(view, leaders.slice(0, OFFERED.most));
}

async function readMatches(view: CatalogView, matches: ToolName[]): Promise<FoundTool[]> {
  const servers = await view.servers();
  const found = matches.map(async (match) => {
    const server = servers.exact(match.server);
    return server ? on(server, await view.tools(server, [match.tool])) : [];
  });
  return (await Promise.all(found)).flat();
}

/** Signatures under the names that work in any cell. */
export async function signaturesOf(view: CatalogView, tools: FoundTool[]): Promise<string> {
  const texts = tools.map(({ server, read }) => view.describeBriefly(server, read));
  return (await Promise.all(texts)).join("\n");
}

export function nameOf({ server, read }: FoundTool): ToolName {
  return { server: server.name, tool: read.tool.name };
}

type Naming = (found: FoundTool) => string;

const keyOf = ({ server, tool }: ToolName) => `${server}/${tool}`;

const on = (server: ServerSummary, tools: ReadTool[]) => tools.map((read) => ({ server, read }));

/**
 * A tool goes by its own name, which small models get right more often than `server.tool`, unless
 * Python, a server or another tool has that name. A name that the model has seen never changes its meaning.
 */
function naming(servers: ServerSummary[], all: FoundTool[], before: OfferedTool[]): Naming {
  const callees = new Map(before.map((tool) => [keyOf(tool), tool.callee]));
  const shared = [...Map.groupBy(all, ({ read }) => read.tool.alias)].flatMap(([alias, group]) =>
    group.length > 1 ? alias : [],
  );
  const taken = new Set([...shared, ...callees.values(), ...servers.map(({ alias }) => alias)]);
  return (found) => {
    const key = keyOf(nameOf(found));
    const { alias } = found.read.tool;
    const qualified = `${found.server.alias}.${alias}`;
    const isFree = !taken.has(alias) && !RESERVED.has(alias);
    const callee = callees.get(key) ?? (isFree ? alias : qualified);
    callees.set(key, callee);
    taken.add(callee);
    return callee;
  };
}

function signatureOf(found: FoundTool, calleeOf: Naming, label = ""): string {
  const { tool, parameters } = found.read;
  return briefSignature({
    ...tool,
    parameters,
    callee: calleeOf(found),
    description: label + tool.description,
  });
}

function byServer(tools: FoundTool[], calleeOf: Naming): string {
  return [...Map.groupBy(tools, ({ server }) => server)]
    .flatMap(([{ name, description }, own]) => [
      `# ${oneLine([name, description].filter(Boolean).join(": "), SERVER_CHARACTERS)}`,
      ...own.map((found) => signatureOf(found, calleeOf)),
    ])
    .join("\n");
}
