import { structuredPatch } from "diff";
import type { Agents } from "../../client/index.ts";
import { changedSettings } from "../../client/text.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { percent, timestamp } from "../format.ts";
import { firstItems } from "../pages.ts";
import { print, printJson, table } from "../terminal.ts";

export interface VersionOptions extends ConnectionOptions {
  shared?: boolean;
}

/** Comparing takes time in proportion to this. Past it, both texts are shown whole. */
const MOST_CHANGED_LINES = 2_000;

export function agentsAt(options: VersionOptions): Agents {
  return options.shared ? connect(options, "admin").shared.agents : connect(options).agents;
}

export async function list(
  name: string,
  options: VersionOptions & { limit: number; json?: boolean },
): Promise<void> {
  const agents = agentsAt(options);
  // One more than is shown tells what the last one changed.
  const versions = await firstItems(options.limit + 1, (page) => agents.versions(name, page));
  const shown = versions.slice(0, options.limit);
  if (options.json) return shown.forEach(printJson);
  const rows = shown.map(({ version, created_at, live, share, config }, at) => {
    const before = versions[at + 1];
    const changed = before ? changedSettings(before, { config }) : [];
    return [
      String(version),
      timestamp(created_at),
      live ? "live" : share === null ? "" : `candidate, ${percent(share)}`,
      changed.map(({ name }) => name).join(", "),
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
  const changed = changedSettings(await agents.version(name, from), await agents.version(name, to));
  if (changed.length === 0) return print(`Versions ${from} and ${to} have the same settings.`);
  print(`From version ${from} to version ${to}`);
  for (const { name: field, before, after } of changed) {
    print(`${field}:`, "bold");
    for (const line of changedLines(before, after)) {
      print(`  ${line}`, line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim");
    }
  }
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
