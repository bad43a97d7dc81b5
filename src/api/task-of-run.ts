import { LIMITS } from "./limits.ts";
import type { Trajectory } from "./trajectories.ts";

/**
 * A past run as a line of a task file, which expects the changes that the run made. Null if they
 * are too many, or if it stopped before its answer and so may not have made them all.
 */
export function taskOf({ run, input, now, calls, answer }: Trajectory) {
  const changes = calls
    .filter(({ read_only, error }) => !read_only && error === undefined)
    .map((call) => ({ server: call.server, tool: call.tool, arguments: call.arguments }));
  if (answer === null || changes.length > LIMITS.expectedCalls) return null;
  return { id: run, input, now: now ?? undefined, calls: changes };
}
