import type { ServerSummary } from "../catalog/catalog.ts";
import type { CatalogView, ReadTool } from "../catalog/catalog-view.ts";
import type { Named } from "../names/name-index.ts";
import { joinWithin, leading } from "./quoting.ts";
import { ANY_QUERY, type Mistake } from "./wording.ts";

const NAMES_BYTES = 2_600;
const SIGNATURES_BYTES = 12_000;
const TOOLS_AT_ONCE = 40;

export interface ShownTools {
  text: string;
  /** The tools in the text, by the names that their server uses. */
  tools: string[];
}

/** One page of a server's tool names. Pages count from 1. */
export async function namesPage(
  view: CatalogView,
  server: ServerSummary,
  page: number,
): Promise<ShownTools | Mistake> {
  const { entries } = await view.toolNames(server);
  let start = 0;
  let tools: Named[] = [];
  for (let at = 1; at <= page; at++) {
    start += tools.length;
    if (at > 1 && start >= entries.length) return pastEnd(view, server, at - 1);
    tools = leading(entries.slice(start), NAMES_BYTES, ({ alias }) => alias);
    if (tools.length === 0) tools = entries.slice(start, start + 1);
  }
  const lines = [
    heading(view, server, start, tools.length),
    tools.map(({ alias }) => alias).join(", "),
  ];
  if (start + tools.length < entries.length) lines.push(nextPage(view, server, page));
  // A small model would copy any real name that stood here, in place of choosing.
  if (tools[0]) lines.push(loadNext(view, server.name, "name"));
  return { text: lines.join("\n").trim(), tools: tools.map(({ name }) => name) };
}

/** One page of a server's tools with their signatures. */
export async function signaturesPage(
  view: CatalogView,
  server: ServerSummary,
  page: number,
): Promise<ShownTools | Mistake> {
  const { entries: names } = await view.toolNames(server);
  let start = 0;
  let shown: ShownTools = { text: "", tools: [] };
  for (let at = 1; at <= page; at++) {
    start += shown.tools.length;
    if (at > 1 && (start >= names.length || shown.tools.length === 0))
      return pastEnd(view, server, at - 1);
    shown = await leadingSignatures(view, server, names.slice(start));
  }
  const lines = [heading(view, server, start, shown.tools.length), shown.text];
  if (start + shown.tools.length < names.length) lines.push(nextPage(view, server, page));
  return { text: lines.join("\n").trim(), tools: shown.tools };
}

/** The signatures of the chosen tools, or of as many as fit and how to get the others. */
export async function chosenSignatures(
  view: CatalogView,
  server: ServerSummary,
  chosen: Named[],
): Promise<ShownTools> {
  if (chosen.length === 0) return { text: heading(view, server, 0, 0), tools: [] };
  const shown = await leadingSignatures(view, server, chosen);
  const rest = chosen.slice(shown.tools.length).map(({ alias }) => alias);
  if (rest.length === 0) return shown;
  const call = view.syntax.loadTools(server.name, rest.slice(0, 1));
  const more = view.words.didNotFit(rest.length, joinWithin(rest, ", ", 600), call);
  return { ...shown, text: `${shown.text}\n\n${more}` };
}

async function leadingSignatures(
  view: CatalogView,
  server: ServerSummary,
  chosen: Named[],
): Promise<ShownTools> {
  const names = chosen.slice(0, TOOLS_AT_ONCE).map(({ name }) => name);
  const described = await describeTools(view, server, await view.tools(server, names));
  const fitting = leading(described, SIGNATURES_BYTES, ({ text }) => text);
  return joinDescribed(view, fitting.length > 0 ? fitting : described.slice(0, 1));
}

export async function allSignatures(view: CatalogView, server: ServerSummary): Promise<ShownTools> {
  const tools = await view.everyTool(server);
  return joinDescribed(view, await describeTools(view, server, tools));
}

function describeTools(view: CatalogView, server: ServerSummary, tools: ReadTool[]) {
  return Promise.all(
    tools.map(async (read) => ({
      name: read.tool.name,
      text: await view.describe(server, read),
    })),
  );
}

function joinDescribed(
  { style, words }: CatalogView,
  described: { name: string; text: string }[],
): ShownTools {
  const texts = described.map(({ text }) => text);
  const native = style === "json" && texts.length > 0;
  return {
    text: native ? words.nowCallable(texts) : texts.join("\n\n"),
    tools: described.map(({ name }) => name),
  };
}

export function loadNext({ syntax, words }: CatalogView, server: string, tool: string): string {
  return words.loadNext(syntax.loadTools(server, [tool]));
}

function heading(
  { style, words }: CatalogView,
  server: ServerSummary,
  start: number,
  length: number,
): string {
  const { name, alias, toolCount } = server;
  return words.heading(name, style === "code" && alias !== name && alias, toolCount, start, length);
}

function nextPage({ syntax, words }: CatalogView, { name }: ServerSummary, page: number): string {
  return words.nextPage(syntax.loadServer(name, page + 1), syntax.search(ANY_QUERY));
}

function pastEnd({ syntax, words }: CatalogView, { name }: ServerSummary, pages: number): Mistake {
  return { error: words.pastEnd(name, pages, syntax.loadServer(name, pages)) };
}
