import { distinctNames } from "./aliases.ts";
import { type Named, NameIndex } from "./name-index.ts";

/** OpenAI allows 64 of `A-Za-z0-9_-`, and Gemini wants a letter or `_` first. */
const NAME_LENGTH = 64;
const SERVER_LENGTH = 26;
const SEPARATOR = "__";

/** What servers, or one server's tools, are called within a native function's `server__tool`. */
export class FunctionParts<Entry extends Named> {
  readonly #entries: NameIndex<Entry>;
  readonly #partByAlias: Map<string, string>;
  readonly #byPart: NameIndex<Named & { entry: Entry }>;

  constructor(entries: NameIndex<Entry>, partByAlias: Map<string, string>) {
    this.#entries = entries;
    this.#partByAlias = partByAlias;
    this.#byPart = new NameIndex(
      entries.entries.map((entry) => ({ name: this.of(entry), alias: this.of(entry), entry })),
    );
  }

  of({ alias }: Named): string {
    return this.#partByAlias.get(alias) ?? alias;
  }

  find(part: string): Entry | undefined {
    return this.#byPart.exact(part)?.entry ?? this.#entries.find(part);
  }
}

/** No server's part holds the separator or ends in half of it, so a name splits in one way only. */
export function serverParts<Entry extends Named>(servers: NameIndex<Entry>): FunctionParts<Entry> {
  const legalise = (alias: string) =>
    ascii(alias).replace(/_+/g, "_").replace(/_$/, "") || "server";
  const parts = distinctNames(aliasesOf(servers), legalise, SERVER_LENGTH);
  // A long name may be cut at an underscore, and its hash begins with another.
  for (const [alias, part] of parts) parts.set(alias, part.replace(SEPARATOR, "_-"));
  return new FunctionParts(servers, parts);
}

export function toolParts(tools: NameIndex<Named>, serverPart: string): FunctionParts<Named> {
  const length = NAME_LENGTH - serverPart.length - SEPARATOR.length;
  return new FunctionParts(tools, distinctNames(aliasesOf(tools), ascii, length));
}

export function joinFunctionName(serverPart: string, toolPart: string): string {
  return serverPart + SEPARATOR + toolPart;
}

/** Also reads `server.tool` and `server/tool`, which models write out of habit. */
export function splitFunctionName(name: string): [server: string, tool: string] | null {
  const match = /__|[./]/.exec(name);
  return match && [name.slice(0, match.index), name.slice(match.index + match[0].length)];
}

function aliasesOf({ entries }: NameIndex<Named>): string[] {
  return entries.map(({ alias }) => alias);
}

function ascii(alias: string): string {
  return alias.replace(/\W/gu, "_");
}
