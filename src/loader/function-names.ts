import { distinctNames } from "./aliases.ts";
import { Directory, type Named } from "./directory.ts";

/** OpenAI allows 64 of `A-Za-z0-9_-`, and Gemini wants a letter or `_` first. */
const NAME_LENGTH = 64;
const SERVER_LENGTH = 26;
const SEPARATOR = "__";

/** Each entry's `alias` here is its part of a native function's name, `server__tool`. */
type Parts = Directory<Named>;

const serverParts = new WeakMap<Directory<Named>, Parts>();
const toolParts = new WeakMap<Directory<Named>, Parts>();

/** No server's part holds the separator or ends in half of it, so a name splits in one way only. */
export function serverFunctionParts(servers: Directory<Named>): Parts {
  const legalise = (alias: string) => {
    const form = ascii(alias).replace(/_+/g, "_").replace(/_$/, "") || "server";
    const cutsAtUnderscore = form.length > SERVER_LENGTH && form[SERVER_LENGTH - 6] === "_";
    return cutsAtUnderscore
      ? `${form.slice(0, SERVER_LENGTH - 6)}-${form.slice(SERVER_LENGTH - 5)}`
      : form;
  };
  return partsOf(serverParts, servers, legalise, SERVER_LENGTH);
}

export function toolFunctionParts(tools: Directory<Named>, serverPart: string): Parts {
  return partsOf(toolParts, tools, ascii, NAME_LENGTH - serverPart.length - SEPARATOR.length);
}

export function joinFunctionName(serverPart: string, toolPart: string): string {
  return serverPart + SEPARATOR + toolPart;
}

/** Also reads `server.tool` and `server/tool`, which models write out of habit. */
export function splitFunctionName(name: string): [server: string, tool: string] | null {
  const match = /__|[./]/.exec(name);
  return match && [name.slice(0, match.index), name.slice(match.index + match[0].length)];
}

function ascii(alias: string): string {
  return alias.replace(/[^\w]/gu, "_");
}

function partsOf(
  known: WeakMap<Directory<Named>, Parts>,
  directory: Directory<Named>,
  legalise: (alias: string) => string,
  maxLength: number,
): Parts {
  const cached = known.get(directory);
  if (cached) return cached;
  const { entries } = directory;
  const forms = distinctNames(
    entries.map(({ alias }) => alias),
    legalise,
    maxLength,
  );
  const parts = new Directory(
    entries.map(({ name, alias }) => ({ name, alias: forms.get(alias) ?? alias })),
  );
  known.set(directory, parts);
  return parts;
}
