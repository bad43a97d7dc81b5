import { canonical } from "../api/exact-json.ts";
import type { ToolCall } from "../api/servers.ts";
import { clipEnd } from "../api/text.ts";
import type { Change } from "../runs/journal/keys.ts";
import type { Verdict } from "./verdict.ts";

const CALLS_NAMED = 4;
const ARGUMENT_CHARACTERS = 200;

/**
 * Whether the changes are the expected calls, one for one. A change that is in doubt gives null
 * if the score hangs on it, and is ignored if the run is wrong either way.
 */
export function compareCalls(expected: ToolCall[], changes: Change[]): Verdict {
  const isCertain = ({ outcome, unclassified }: Change) => outcome === "made" && !unclassified;
  const doubtful = changes.filter((change) => !isCertain(change));
  const certain = changes.filter(isCertain);
  const paired = pair(expected, [...certain, ...doubtful]);
  const used = new Set(paired.values());
  const missing = expected.filter((_, at) => !paired.has(at));
  const extra = certain.filter((_, at) => !used.has(at));
  if (missing.length + extra.length > 0) {
    const parts = [listed("Missing", missing), listed("Extra", extra)];
    return { score: 0, reason: parts.filter(Boolean).join(" ") };
  }
  const [first] = doubtful;
  if (!first) return { score: 1 };
  const error =
    first.outcome === "unknown"
      ? {
          code: "outcome_unknown",
          message: `The score depends on whether ${shown(first)} took effect, and no result came. Run the task again, or grade it with "verify".`,
        }
      : {
          code: "server_unavailable",
          message: `The score depends on whether ${first.server}/${first.tool} is read-only, and its server could not be asked. Grade the run again once the server lists it.`,
        };
  return { score: null, error };
}

/**
 * A largest one-to-one matching, from positions in `expected` to positions in `made`. A call may
 * fit several expected ones, so a later call can move an earlier one aside, but never unpairs it.
 */
function pair(expected: ToolCall[], made: Change[]): Map<number, number> {
  const fitting = made.map((call) => expected.flatMap((one, at) => (fits(one, call) ? at : [])));
  const paired = new Map<number, number>();
  const tried = new Set<number>();
  const place = (call: number): boolean =>
    (fitting[call] ?? []).some((at) => {
      if (tried.has(at)) return false;
      tried.add(at);
      const holder = paired.get(at);
      if (holder !== undefined && !place(holder)) return false;
      paired.set(at, call);
      return true;
    });
  // What led nowhere leads nowhere again, until the matching changes.
  for (const call of made.keys()) if (place(call)) tried.clear();
  return paired;
}

function fits({ server, tool, arguments: wanted = {} }: ToolCall, call: Change): boolean {
  if (server !== call.server || tool !== call.tool) return false;
  const made = call.arguments ?? {};
  return Object.entries(wanted).every(
    ([name, value]) =>
      Object.hasOwn(made, name) && canonical(made[name] ?? null) === canonical(value),
  );
}

function listed(label: string, calls: ToolCall[]): string {
  if (calls.length === 0) return "";
  const more = calls.length > CALLS_NAMED ? ` and ${calls.length - CALLS_NAMED} more` : "";
  return `${label}: ${calls.slice(0, CALLS_NAMED).map(shown).join(", ")}${more}.`;
}

function shown({ server, tool, arguments: values = {} }: ToolCall): string {
  return `${server}/${tool} ${clipEnd(JSON.stringify(values), ARGUMENT_CHARACTERS)}`;
}
