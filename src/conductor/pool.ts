import type { Conductor } from "../api/agents.ts";
import type { WorkerConfig } from "../api/conductors.ts";
import { BatonError } from "../api/errors.ts";
import { LIMITS } from "../api/limits.ts";
import { endpointOf, type RunSettings } from "../runs/journal/run-store.ts";

export type Worker = WorkerConfig & {
  /** In the agent's own list. */
  position: number;
};

/** The workers of one run. A plan numbers them by their place here. */
export function poolOf(agent: Conductor, settings: RunSettings): Worker[] {
  const mayDelegate = (settings.parent?.depth ?? 1) < LIMITS.agentDepth;
  const pool = (settings.workers ?? [...agent.workers.keys()]).flatMap((position) => {
    const worker = agent.workers[position];
    if (!worker || ("agent" in worker && !mayDelegate)) return [];
    return { ...worker, position, description: worker.description || describe(worker, settings) };
  });
  if (pool.length > 0) return pool;
  throw new BatonError(
    "max_depth",
    `Agents may nest ${LIMITS.agentDepth} deep at most, and every worker of "${agent.name}" is an agent. Give it a worker that is a model.`,
  );
}

export function workerIn(pool: Worker[], number: number): Worker {
  const worker = pool[number];
  if (!worker) throw new Error(`The pool has no worker ${number}.`);
  return worker;
}

function describe(worker: WorkerConfig, settings: RunSettings): string | undefined {
  return "model" in worker
    ? endpointOf(settings, worker.model).description
    : settings.config.agentDescriptions[worker.agent];
}
