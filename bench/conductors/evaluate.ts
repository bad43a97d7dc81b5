import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { type Result, Results } from "../../cli/eval/results.ts";
import { estimateDifference, estimateScore } from "../../cli/eval/statistics.ts";
import { ROOT } from "../../cli/root.ts";
import { Baton } from "../../client/index.ts";
import { startBaton } from "../../test/support/baton.ts";

export interface Task {
  id: string;
  input: string;
  answer: string;
}

/** A real Baton with one tenant, whose agents `baton eval` measures. */
export async function startEvaluator(check: string, concurrency: number) {
  const worker = await startBaton();
  const { key } = await worker.createTenant();
  const folder = mkdtempSync(path.join(tmpdir(), "baton-conductors-"));
  return {
    baton: new Baton({ url: worker.url, key }),

    /** A result for each task, in their order. */
    async evaluate(agent: string, tasks: Task[]): Promise<Result[]> {
      const out = mkdtempSync(path.join(folder, "eval-"));
      const file = path.join(out, "tasks.jsonl");
      writeFileSync(file, tasks.map((task) => `${JSON.stringify(task)}\n`).join(""));
      const options = ["--agent", agent, "--check", check, "--concurrency", String(concurrency)];
      const command = [path.join(ROOT, "cli/main.ts"), "eval", file, "--out", out, ...options];
      await promisify(execFile)(process.execPath, command, {
        cwd: folder,
        env: { ...process.env, BATON_URL: worker.url, BATON_KEY: key },
        maxBuffer: 100_000_000,
      });
      const results = new Map(new Results(out).current().map((one) => [one.task, one]));
      return tasks.map(({ id }) => {
        const result = results.get(id);
        // A fault of the benchmark or of a model's server must not be counted against the agent.
        if (typeof result?.reward?.score === "number") return result;
        const cause = result?.error ?? result?.reward?.error;
        throw new Error(`${agent} was not measured on ${id}: ${cause?.message}`);
      });
    },

    async close(): Promise<void> {
      await worker.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export const scoresOf = (results: Result[]) => results.map(({ reward }) => reward?.score ?? 0);

const points = (share = Number.NaN) => (100 * share).toFixed(1);

/** With its 95% interval, as is `gainOf`. */
export function shareOf(scores: number[]): string {
  const { mean, low, high } = estimateScore(scores) ?? {};
  return `${points(mean)}% (${points(low)} to ${points(high)}) of ${scores.length}`;
}

/** Task by task. */
export function gainOf(scores: number[], others: number[]): string {
  const changes = scores.map((score, at) => score - (others[at] ?? 0));
  const { mean, low, high } = estimateDifference(changes) ?? {};
  return `${points(mean)} points (${points(low)} to ${points(high)})`;
}
