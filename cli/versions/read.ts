import { isDeepStrictEqual } from "node:util";
import { structuredPatch } from "diff";
import { type Agents, type AgentVersion, all } from "../../client/index.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { print, printJson, table } from "../terminal.ts";

export interface VersionOptions extends ConnectionOptions {
  shared?: boolean;
}

/** Comparing takes time in proportion to this. Past it, both texts are shown whole. */
const MOST_CHANGED_LINES = 2_000;

export function agentsAt(options: VersionOptions): Agents {
  return options.shared ? connect(options, "admin").shared.agents : connect(options).agents;
}

export const percent = (share: number): string => `${Number((100 * share).toFixed(1))}%`;

export async function list(
  name: string,
  options: VersionOptions & { limit: number; json?: boolean },
): Promise<void> {
  const agents = agentsAt(options);
  const limit = Math.min(options.limit + 1, 1000);
  // One more than is shown tells what the last one changed.
  const versions: AgentVersion[] = [];
  for await (const version of all((page) => agents.versions(name, { ...page, limit }))) {
    if (versions.push(version) > options.limit) break;
  }
  const shown = versions.slice(0, options.limit);
  if (options.json) return shown.forEach(printJson);
  const rows = shown.map(({ version, created_at, live, share, config }, at) => {
    const before = versions[at + 1];
    return [
      String(version),
      created_at?.replace(/\.\d+/, "") ?? "",
      live ? "live" : share === null ? "" : `candidate, ${percent(share)}`,
      before ? changedFields(before.config, config).join(", ") : "",
    ];
  });
  print(table([["VERSION", "SAVED", "USE", "CHANGED"], ...rows]));
}

export async function diff(
  name: string,
  from: number,
  given: number | undefined,
  options: VersionOptions,
): Promise<void> {
  const agents = agentsAt(options);
  const to = given ?? (await agents.get(name)).version;
  const before: Record<string, unknown> = (await agents.version(name, from)).config;
  const after: Record<string, unknown> = (await agents.version(name, to)).config;
  const fields = changedFields(before, after);
  if (fields.length === 0) return print(`Versions ${from} and ${to} have the same settings.`);
  print(`From version ${from} to version ${to}`);
  for (const field of fields) {
    print(`${field}:`, "bold");
    for (const line of changedLines(textOf(before[field]), textOf(after[field]))) {
      print(`  ${line}`, line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim");
    }
  }
}

function changedFields(before: Record<string, unknown>, after: Record<string, unknown>): string[] {
  return Object.keys({ ...before, ...after }).filter(
    (field) => !isDeepStrictEqual(before[field], after[field]),
  );
}

function textOf(value: unknown): string {
  if (value === undefined) return "";
  return `${typeof value === "string" ? value : JSON.stringify(value, null, 2)}\n`;
}

function changedLines(before: string, after: string): string[] {
  const options = { context: 2, maxEditLength: MOST_CHANGED_LINES };
  const patch = structuredPatch("", "", before, after, "", "", options);
  if (patch) return patch.hunks.flatMap(({ lines }, at) => (at > 0 ? ["...", ...lines] : lines));
  const marked = (mark: string, text: string) =>
    text
      .split("\n")
      .slice(0, -1)
      .map((line) => mark + line);
  return [...marked("-", before), ...marked("+", after)];
}
