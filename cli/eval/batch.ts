import { setTimeout as sleep } from "node:timers/promises";
import type { SingleBar } from "cli-progress";
import { BatonError } from "../../client/index.ts";
import { startBar } from "../progress-bar.ts";

/**
 * Works through `items`, some at a time, under a progress bar. After a failure nothing more is
 * started, and it is thrown once the work under way, which is paid for, has ended.
 */
export async function forEach<Item>(
  items: Item[],
  { label, concurrency, done = 0 }: { label: string; concurrency: number; done?: number },
  work: (item: Item) => Promise<void>,
): Promise<void> {
  if (items.length === 0) return;
  const bar = countingBar(label, done + items.length, done);
  const queue = items.values();
  const failures: unknown[] = [];
  const worker = async () => {
    for (const item of queue) {
      await work(item).then(
        () => bar.increment(),
        (error) => failures.push(error),
      );
      if (failures.length > 0) return;
    }
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
  bar.stop();
  if (failures.length > 0) throw failures[0];
}

export function countingBar(label: string, total: number, done: number): SingleBar {
  return startBar(`{bar} {value} of {total} ${label}, {duration_formatted}`, total, done);
}

/** Waits for as long as the tenant's rate limit asks. */
export async function patiently<Reply>(call: () => Promise<Reply>): Promise<Reply> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof BatonError) || error.code !== "rate_limited") throw error;
      await sleep(1000 * (error.retryAfterSeconds ?? 1));
    }
  }
}
