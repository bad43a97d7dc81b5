import { useEffect, useState } from "preact/hooks";
import { all, BatonError, type History, type Session } from "../../client/index.ts";
import { changeRun, queuedRun } from "./run-changes.ts";
import type { Child, RunView } from "./views.ts";

/** Workers are polled one at a time, since streams would take all of a browser's connections. */
const POLL_MS = 1000;

/** Keeps what a run's agent workers did up to date. */
export function useChildren(session: Session, run: RunView, redraw: () => void) {
  const [error, setError] = useState<Error | undefined>(undefined);
  useEffect(() => {
    if (error || run.children.size === 0) return;
    let wanted = true;

    /** Whether there is more to come. */
    async function readAll(parent: RunView, prefix: string): Promise<boolean> {
      let more = false;
      for (const [name, child] of parent.children) {
        if (!wanted) break;
        const over = child.finished || parent.endedAt !== undefined;
        if (!isRead(child) && (await read(child, session.child(run.id, prefix + name), over))) {
          run.version++;
          redraw();
        }
        const below = child.read && (await readAll(child.read.run, `${prefix}${name}.`));
        more ||= below || !isRead(child);
      }
      return more;
    }
    async function follow() {
      while ((await readAll(run, "")) && run.status !== "waiting") {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    }
    follow().catch((cause) => wanted && setError(cause));
    return () => {
      wanted = false;
    };
  }, [run.status, run.children.size, [...run.waits.keys()].join(), error]);
  return { error, retry: () => setError(undefined) };
}

function isRead(child: Child): boolean {
  return child.neverBegan || child.read?.run.endedAt !== undefined;
}

/** Whether there was news. `over` says that a child with no session will never have one. */
async function read(child: Child, history: History, over: boolean): Promise<boolean> {
  const before = child.read?.after ?? 0;
  try {
    for await (const event of all((page) => history.listEvents({ after: page.after ?? before }))) {
      if (event.type === "run.queued") child.read ??= { run: queuedRun(event), history, after: 0 };
      if (!child.read || event.seq <= child.read.after) continue;
      child.read.after = event.seq;
      changeRun(child.read.run, event);
    }
  } catch (error) {
    if (!(error instanceof BatonError && error.status === 404)) throw error;
    child.neverBegan = over;
  }
  return (child.read?.after ?? 0) > before;
}

/** These workers, each followed by its own. */
export function withDescendants(children: Iterable<Child>): Child[] {
  return [...children].flatMap((child) => [
    child,
    ...withDescendants(child.read?.run.children.values() ?? []),
  ]);
}
