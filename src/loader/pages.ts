import type { ServerSummary } from "./catalog.ts";
import type { Named } from "./directory.ts";
import { joinWithin, leading } from "./quoting.ts";
import type { Reader } from "./reader.ts";
import { ANY_QUERY, type Mistake } from "./wording.ts";

const NAMES_BYTES = 2_600;
const SIGNATURES_BYTES = 12_000;
const TOOLS_AT_ONCE = 40;

export interface Shown {
  text: string;
  /** The tools in the text, by the names that their server uses. */
  tools: string[];
}

/** One page of a server's tool names. Pages count from 1. */
export async function namesPage(
  reader: Reader,
  server: ServerSummary,
  page: number,
): Promise<Shown | Mistake> {
  const { entries } = await reader.cache.toolNames(server);
  let start = 0;
  let tools: Named[] = [];
  for (let at = 1; at <= page; at++) {
    start += tools.length;
    if (at > 1 && start >= entries.length) return pastEnd(reader, server, at - 1);
    tools = leading(entries.slice(start), NAMES_BYTES, ({ alias }) => alias);
    if (tools.length === 0) tools = entries.slice(start, start + 1);
  }
  const lines = [
    heading(reader, server, start, tools.length),
    tools.map(({ alias }) => alias).join(", "),
  ];
  if (start + tools.length < entries.length) lines.push(nextPage(reader, server, page));
  // A small model would copy any real name that stood here, in place of choosing.
  if (tools[0]) lines.push(loadNext(reader, server.name, "name"));
  return { text: lines.join("\n").trim(), tools: tools.map(({ name }) => name) };
}

/** One page of a server's tools with their signatures. */
export async function signaturesPage(
  reader: Reader,
  server: ServerSummary,
  page: number,
): Promise<Shown | Mistake> {
  const names = (await reader.cache.toolNames(server)).entries.map(({ name }) => name);
  let start = 0;
  let shown: Shown = { text: "", tools: [] };
  for (let at = 1; at <= page; at++) {
    start += shown.tools.length;
    if (at > 1 && (start >= names.length || shown.tools.length === 0))
      return pastEnd(reader, server, at - 1);
    shown = await leadingSignatures(reader, server, names.slice(start));
  }
  const lines = [heading(reader, server, start, shown.tools.length), shown.text];
  if (start + shown.tools.length < names.length) lines.push(nextPage(reader, server, page));
  return { text: lines.join("\n").trim(), tools: shown.tools };
}

/** The signatures of the chosen tools, or of as many as fit and how to get the others. */
export async function chosenSignatures(
  reader: Reader,
  server: ServerSummary,
  chosen: Named[],
): Promise<Shown> {
  if (chosen.length === 0) return { text: heading(reader, server, 0, 0), tools: [] };
  const shown = await leadingSignatures(
    reader,
    server,
    chosen.map(({ name }) => name),
  );
  const rest = chosen.slice(shown.tools.length).map(({ alias }) => alias);
  if (rest.length === 0) return shown;
  const call = reader.wording.loadTools(server.name, rest.slice(0, 1));
  const more = reader.words.didNotFit(rest.length, joinWithin(rest, ", ", 600), call);
  return { ...shown, text: `${shown.text}\n\n${more}` };
}

async function leadingSignatures(
  reader: Reader,
  server: ServerSummary,
  names: string[],
): Promise<Shown> {
  const described = await describeTools(reader, server, names.slice(0, TOOLS_AT_ONCE));
  const fitting = leading(described, SIGNATURES_BYTES, ({ text }) => text);
  return joinDescribed(reader, fitting.length > 0 ? fitting : described.slice(0, 1));
}

export async function allSignatures(reader: Reader, server: ServerSummary): Promise<Shown> {
  const names = (await reader.cache.toolNames(server)).entries.map(({ name }) => name);
  return joinDescribed(reader, await describeTools(reader, server, names));
}

async function describeTools(reader: Reader, server: ServerSummary, names: string[]) {
  const tools = await reader.cache.tools(server, names);
  return Promise.all(
    tools.map(async (read) => ({
      name: read.tool.name,
      text: await reader.describe(server, read),
    })),
  );
}

function joinDescribed(
  { style, words }: Reader,
  described: { name: string; text: string }[],
): Shown {
  const texts = described.map(({ text }) => text);
  const native = style === "json" && texts.length > 0;
  return {
    text: native ? words.nowCallable(texts) : texts.join("\n\n"),
    tools: described.map(({ name }) => name),
  };
}

export function loadNext({ wording, words }: Reader, server: string, tool: string): string {
  return words.loadNext(wording.loadTools(server, [tool]));
}

function heading(
  { style, words }: Reader,
  server: ServerSummary,
  start: number,
  length: number,
): string {
  const { name, alias, toolCount } = server;
  return words.heading(name, style === "code" && alias !== name && alias, toolCount, start, length);
}

function nextPage({ wording, words }: Reader, { name }: ServerSummary, page: number): string {
  return words.nextPage(wording.loadServer(name, page + 1), wording.search(ANY_QUERY));
}

function pastEnd({ wording, words }: Reader, { name }: ServerSummary, pages: number): Mistake {
  return { error: words.pastEnd(name, pages, wording.loadServer(name, pages)) };
}
