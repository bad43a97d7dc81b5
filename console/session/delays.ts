import type { LiveEvent } from "../../client/index.ts";
import type { Asking, RunView } from "./views.ts";

/** A model that a run, or one of its steps, is waiting for. */
export interface Delay extends Asking {
  /** From the outermost workflow inwards. Empty for the run's own model. */
  steps: number[];
  endpoint?: string;
}

const OWN = "own";
const placeOf = (round?: number, step?: number) => (step === undefined ? OWN : `${round}/${step}`);

/** A request that is under way has no event, so its age is the time since its place was last heard of. */
export function noteAsking(run: RunView, event: LiveEvent): void {
  const place = "step" in event ? placeOf(event.round, event.step) : OWN;
  if (event.type === "model.fell_back") {
    for (const [other, { retry }] of run.asking) {
      if (retry?.endpoint === event.endpoint) run.asking.set(other, { since: event.at });
    }
  }
  const retry = event.type === "model.retrying" ? event : undefined;
  run.asking.set(place, { since: event.at, retry });
}

/** Those of its agent workers too. */
export function delaysOf(run: RunView): Delay[] {
  if (run.status !== "running") return [];
  const delayAt = (place: string, steps: number[], endpoint?: string): Delay[] => {
    const asking = run.asking.get(place);
    return asking ? [{ ...asking, steps, endpoint: asking.retry?.endpoint ?? endpoint }] : [];
  };
  const round = run.items.findLast((item) => item.type === "round");
  const open = (round?.steps ?? []).flatMap(({ started, finished }) =>
    started && !finished ? [started] : [],
  );
  if (open.length === 0) return isBusyItself(run) ? [] : delayAt(OWN, []);
  return open.flatMap(({ round, step, model }) => {
    if (model) return delayAt(placeOf(round, step), [step], model);
    const worker = [...run.children.values()].findLast(
      ({ started }) => started.round === round && started.step === step,
    );
    const inner = worker?.read ? delaysOf(worker.read.run) : [];
    return inner.map((delay) => ({ ...delay, steps: [step, ...delay.steps] }));
  });
}

function isBusyItself({ items, calls, invocations, waits }: RunView): boolean {
  const last = items.at(-1);
  if (last?.type === "cell" && !last.finished) return true;
  return waits.size + invocations.length > 0 || calls.values().some(({ returned }) => !returned);
}
