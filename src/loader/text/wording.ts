import { count } from "../../api/text.ts";
import { echo, quote } from "./quoting.ts";

export type Style = "code" | "json";
/** Which of a parameter's names the model uses. */
export type Spelling = "name" | "alias";
/** A mistake that the model can mend, in words for it. */
export type Mistake = { error: string };

export const ANY_QUERY = "what you need";

/** How the calls that a text recommends are written, for each way of calling. */
export interface CallSyntax {
  spelling: Spelling;
  search(query: string): string;
  loadServer(server: string, page?: number): string;
  loadTools(server: string, tools: string[]): string;
}

const list = (names: string[]) => `[${names.map(quote).join(", ")}]`;

const CALLS: Record<Style, CallSyntax> = {
  code: {
    spelling: "alias",
    search: (query) => `search_tools(${quote(query)})`,
    loadServer: (server, page) => `load_server(${quote(server)}${page ? `, page=${page}` : ""})`,
    loadTools: (server, tools) => `load_tools(${quote(server)}, ${list(tools)})`,
  },
  json: {
    spelling: "name",
    search: (query) => `search_tools with {"query": ${quote(query)}}`,
    loadServer: (server, page) =>
      `load_server with {"server": ${quote(server)}${page ? `, "page": ${page}` : ""}}`,
    loadTools: (server, tools) =>
      `load_tools with {"server": ${quote(server)}, "tools": ${list(tools)}}`,
  },
};

/**
 * Every sentence that the loader says to a model. A prompt version names the set that it uses, so
 * these are never edited: a new version overrides them. `call` is a call as `calls` writes it.
 */
export const LOADER_WORDS = {
  calls: CALLS,

  noServers: "There are no servers.",
  serverLine: (label: string, tools: number, summary: string) =>
    `- ${label} (${count(tools, "tool")})${summary && `: ${summary}`}`,
  moreServers: (hidden: number) =>
    `${count(hidden, "more server")} not shown. search_tools finds tools on every server.`,
  serverSection: (server: string, summary: string) =>
    `# Server ${quote(server)}. ${summary}`.trim(),

  noMatch: (query: string) => `No tool matches ${echo(query)}. Search again with other words.`,
  matchLine: (tool: string, server: string, summary: string) =>
    `- ${tool} (server ${quote(server)})${summary && `: ${summary}`}`,
  /** `alias` is given if Python knows the server by another name. */
  heading(server: string, alias: string | false, tools: number, start: number, shown: number) {
    const total = `The server ${quote(server)}${alias ? ` (${alias} in Python)` : ""} has ${count(tools, "tool")}`;
    if (tools === 0) return `${total}.`;
    return shown === tools ? `${total}:` : `${total}. These are ${start + 1} to ${start + shown}:`;
  },
  nextPage: (call: string, search: string) => `For more, call ${call} or ${search}`,
  pastEnd: (server: string, pages: number, call: string) =>
    `The server ${quote(server)} has only ${count(pages, "page")}. Call ${call}`,
  loadNext: (call: string) => `Next, load the tools you need, as in ${call}`,
  didNotFit: (tools: number, names: string, call: string) =>
    `${count(tools, "more tool")} did not fit: ${names}\nLoad those you need by name, as in ${call}`,
  nowCallable: (names: string[]) => `You can now call: ${names.join(", ")}`,
  likeliest: (signatures: string) => `Likeliest for the task:\n${signatures}`,

  noServer: (name: string) => `There is no server ${echo(name)}.`,
  nearestServer: (server: string, call: string) => `Did you mean ${quote(server)}? Call ${call}`,
  callOneOf: (calls: string[]) => `Call ${calls.join(" or ")}`,
  findTool: (search: string) => `To find a tool, call ${search}`,
  noTool: (server: string, name: string) =>
    `The server ${quote(server)} has no tool ${echo(name)}.`,
  nearestTool: (signature: string) => `Did you mean this one?\n${signature}`,
  itsTools: (names: string) => `Its tools: ${names || "none"}`,
  lookEverywhere: (search: string) => `To look on every server, call ${search}`,
  moreWrongNames: (names: number) => `${names} more of the names are wrong too.`,
  toolGone: (server: string, tool: string) =>
    `The server ${quote(server)} no longer has the tool ${tool}.`,
  noFunction: (name: string) => `There is no function ${echo(name)}.`,
  findFunction: (search: string) => `To find one, call ${search}`,
  mayFit: "These tools may fit:",
  isToolOf: (tool: string, server: string) => `${tool} is a tool of the server ${quote(server)}.`,
  isServer: (server: string, alias: string | false, call: string) =>
    `There is a server ${quote(server)}${alias ? `, called ${alias} in Python` : ""}. To see its tools, call ${call}`,
  isOnServer: (tool: string, server: string, others: string[]) =>
    `The tool ${tool} is on the server ${quote(server)}${others.length > 0 ? ` (also on ${others.map(quote).join(", ")})` : ""}.`,
  withUsage: (cause: string, usage: string) => `${cause} Call it like this:\n${usage}`,

  missingArguments: (missing: number, names: string) =>
    `Missing ${count(missing, "required argument")}: ${names}.`,
  tooManyArguments: (takes: number, given: number) =>
    `Too many arguments: it takes ${takes} and was given ${given}.`,
  givenTwice: (name: string) => `The argument ${echo(name)} was given twice.`,
  noArgument: (name: string) => `There is no argument ${echo(name)}.`,
  didYouMean: (name: string | undefined) =>
    name === undefined ? "" : ` Did you mean ${echo(name)}?`,
  misfit: "The arguments do not fit the signature.",
  misfitTogether: (detail: string) => `The arguments do not fit together. ${detail}`,
  notAllowed: (path: string) => `${path} is not allowed.`,
  wrongType: (path: string, type: string, got: string) => `${path} must be ${type}, not ${got}.`,
  wrongPattern: (path: string, pattern: string, got: string) =>
    `${path} must match the pattern ${pattern}, and ${got} does not.`,
  wrongValue: (path: string, got: string, detail: string) => `${path} cannot be ${got}. ${detail}`,
};

export type LoaderWords = typeof LOADER_WORDS;

/** How the mistakes in a call's arguments are put. */
export type Voice = { words: LoaderWords; spelling: Spelling };
