import { count } from "../format.ts";
import { withDescendants } from "./children.ts";
import type { Call, Child, RunView } from "./views.ts";

/** `over` says that its run has ended. A call that is `unknown` may have taken effect, which a read cannot. */
export function fateOf({ called, returned }: Call, over: boolean) {
  if (!returned && !over) return "running";
  if (!returned) return called.read_only ? "unanswered" : "unknown";
  if (!returned.error) return "made";
  return returned.error.code === "outcome_unknown" && !called.read_only ? "unknown" : "failed";
}

/** In words, what went wrong with the calls of some workers and theirs, and of `run` if it is given. */
export function callTroubles(children: Iterable<Child>, run?: RunView): string[] {
  const runs = [run, ...withDescendants(children).map(({ read }) => read?.run)];
  const fates = runs.flatMap((each) =>
    [...(each?.calls.values() ?? [])].map((call) => fateOf(call, each?.endedAt !== undefined)),
  );
  const { failed, unknown } = Object.groupBy(fates, (fate) => fate);
  return [
    ...(failed ? [`${count(failed.length, "call")} failed`] : []),
    ...(unknown ? [`${count(unknown.length, "call")} may have taken effect`] : []),
  ];
}
