import { type BatonError, isBatonError } from "../api/errors.ts";
import { CLIPPING, roomAfterOverflow } from "../models/overflow.ts";
import type { ConductorContext } from "./context.ts";
import type { Assignment, FailedTry } from "./keys.ts";
import { type Worker, workerIn } from "./pool.ts";

const MAX_WORKERS_TRIED = 3;
/** With less than this left to clip, a prompt's length is not what is wrong. */
const SMALLEST_ROOM = 128;

export function isEndpointFault(error: unknown): error is BatonError {
  const codes = ["endpoint_unavailable", "endpoint_rejected", "context_overflow"] as const;
  return codes.some((code) => isBatonError(error, code));
}

/** The next try at a step, after `latest` and those before it failed. */
export function nextAssignment(
  { pool, external }: ConductorContext,
  { compared }: { compared: boolean },
  before: FailedTry[],
  latest: FailedTry,
): Assignment | null {
  const { worker, error, tokens } = latest;
  const shrinks = before.filter((failed) => failed.worker === worker).length;
  const room = roomAfterOverflow(CLIPPING, tokens, shrinks) ?? 0;
  const mayShrink = !latest.acted && room >= SMALLEST_ROOM;
  if (error.code === "context_overflow" && mayShrink) return { worker, room };

  const tries = [...before, latest];
  const tried = new Set(tries.map((failed) => identity(workerIn(pool, failed.worker))));
  if (external || compared || tried.size >= MAX_WORKERS_TRIED) return null;
  // Another agent might do again what this one's tools have done.
  const acted = tries.some((failed) => failed.acted);
  const others = pool.filter((one) => !tried.has(identity(one)) && !(acted && isAgent(one)));
  const planned = workerIn(pool, (before[0] ?? latest).worker);
  const next = others.find((one) => isAgent(one) === isAgent(planned)) ?? others[0];
  return next ? { worker: pool.indexOf(next) } : null;
}

function isAgent(worker: Worker): boolean {
  return "agent" in worker;
}

/** Workers that differ only in their instructions fail together. */
function identity(worker: Worker): string {
  return "model" in worker ? `model ${worker.model}` : `agent ${worker.agent}`;
}
