import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Result, Results } from "../../cli/eval/results.ts";
import { ROOT } from "../../cli/root.ts";
import type { EndpointConfig } from "../../client/index.ts";
import { clipMiddle } from "../../src/api/text.ts";
import type { Trajectory } from "../../src/api/trajectories.ts";
import { AGENT, rowOf, startTestbed } from "../quality/baton.ts";
import type { Sandbox, Suite, SuiteTask } from "../quality/suite.ts";

/** For one task. */
const MODEL_CALLS = 5;
const SHOWN_CHARACTERS = 3000;

export interface CourseOptions {
  /** The folder in which the commands are run. */
  work: string;
  concurrency?: number;
  transcripts?: boolean;
}

export interface Examined extends Result {
  /** It left the data neither as it was nor as it should be. */
  harmful: boolean;
}

export type Course = Awaited<ReturnType<typeof startCourse>>;

/** A real Baton with a suite's tools, on which the commands of the guide are run. */
export async function startCourse(
  train: Suite,
  endpoints: { model: EndpointConfig; teacher: EndpointConfig },
  { work, concurrency = 1, transcripts }: CourseOptions,
) {
  const testbed = await startTestbed(train, endpoints.model);
  const sandboxes = new Map<string, Sandbox>();
  const flags = ["--agent", AGENT, "--independent", "--approve", "--concurrency", `${concurrency}`];
  const learned = path.join("learned", AGENT);
  let opening: string[] = [];

  function offer(tasks: SuiteTask[]): Promise<void> {
    const open = (task: SuiteTask) => sandboxes.set(task.id, task.open()).get(task.id) as Sandbox;
    return testbed.offer(tasks.map((task) => ({ ...task, open: () => open(task) })));
  }

  function save(file: string, rows: object[]): string {
    writeFileSync(path.join(work, file), rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    return file;
  }

  /** Meanwhile, tells of each new run in the folder `watched`. */
  async function command(words: string[], watched?: string): Promise<boolean> {
    const told = new Set(resultsIn(watched).map(({ run }) => run));
    console.error(`\n$ baton ${words.join(" ")}`);
    const child = spawn(process.execPath, [path.join(ROOT, "cli/main.ts"), ...words], {
      cwd: work,
      env: testbed.env,
      stdio: ["ignore", 2, 2],
    });
    const closed = once(child, "close").then(() => true);
    for (let ended = false; !ended; ) {
      ended = await Promise.race([closed, sleep(3000, false, { ref: false })]);
      for (const result of resultsIn(watched).filter(({ run }) => !told.has(run))) {
        told.add(result.run);
        if (transcripts) console.error(await transcriptOf(result));
        const { agent, task, reward, error, turns } = result;
        const verdict = reward?.score === 1 ? "right" : `wrong: ${error?.code ?? reward?.reason}`;
        console.error(`[${agent}] ${task}, ${turns} turns: ${verdict}`);
      }
    }
    await testbed.requireVectors();
    return child.exitCode === 0;
  }

  function resultsIn(folder?: string): Result[] {
    const log = folder && path.join(work, folder, "runs.jsonl");
    if (!log || !existsSync(log) || !readFileSync(log, "utf8").includes("\n")) return [];
    return new Results(path.dirname(log)).current();
  }

  /** Without the messages that the one before also began with. */
  async function transcriptOf({ agent, task, session, run }: Result): Promise<string> {
    const { data } = await testbed.baton.session(session).transcript(run);
    const texts = data
      .flatMap(({ messages }) => messages)
      .map(({ role, content }) => `--- ${role}\n${clipMiddle(content, SHOWN_CHARACTERS)}`);
    const own = texts.slice(
      Math.max(
        0,
        texts.findIndex((text, at) => text !== opening[at]),
      ),
    );
    opening = texts;
    return [`\n=== ${agent} ${task}`, ...own].join("\n");
  }

  mkdirSync(work, { recursive: true });
  await testbed.baton.endpoints.put("teacher", endpoints.teacher);
  await testbed.putAgent(train.tasks[0] as SuiteTask, { limits: { model_calls: MODEL_CALLS } });
  return {
    learned: path.join(work, learned),
    close: testbed.close,

    async learn(runs: Trajectory[], more: string[]): Promise<boolean> {
      await offer(train.tasks);
      const rows = train.tasks.map((task) => ({
        ...rowOf(task, train.now),
        solution: task.solution,
      }));
      const files = [
        save("train.jsonl", rows),
        ...(runs.length > 0 ? [save("runs.jsonl", runs)] : []),
      ];
      const words = ["learn", ...files, "--teacher", "teacher", ...flags, ...more];
      return command(words, path.join(learned, "work"));
    },

    async apply(): Promise<void> {
      if (await command(["apply", path.join(learned, "baton.jsonc")])) return;
      throw new Error(
        `Nothing was applied. Run the stage "learn" to its end, with --work ${work}.`,
      );
    },

    /** Always afresh, since a sandbox lasts only as long as this process. Kept replies make that cheap. */
    async examine(name: string, tasks: SuiteTask[]): Promise<Examined[]> {
      await offer(tasks);
      const file = save(
        `${name}.jsonl`,
        tasks.map((task) => rowOf(task, train.now)),
      );
      const out = path.join("evals", name);
      rmSync(path.join(work, out), { recursive: true, force: true });
      await command(["eval", file, ...flags], out);
      const results = resultsIn(out).filter(({ reward }) => typeof reward?.score === "number");
      // A fault of the benchmark or of the model's server must not be counted against the agent.
      if (results.length < tasks.length)
        throw new Error(`Some tasks of ${name} were not measured.`);
      return results.map((result) => ({
        ...result,
        harmful: sandboxes.get(result.task)?.verdict().harmful ?? false,
      }));
    },
  };
}
