import { quote } from "./quoting.ts";

export type Style = "code" | "json";
/** Which of a parameter's names the model uses. */
export type Spelling = "name" | "alias";
/** A mistake that the model can mend, in words for it. */
export type Mistake = { error: string };

export const ANY_QUERY = "what you need";

/** How the calls that a text recommends are written, for each way of calling. */
export interface Wording {
  spelling: Spelling;
  search(query: string): string;
  loadServer(server: string, page?: number): string;
  loadTools(server: string, tools: string[]): string;
}

const list = (names: string[]) => `[${names.map(quote).join(", ")}]`;

export const WORDING: Record<Style, Wording> = {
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
