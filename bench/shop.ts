import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "../cli/root.ts";
import type { Run } from "../src/api/runs.ts";
import { textOf } from "../src/api/text.ts";
import { clientFor } from "../test/support/baton.ts";
import type { Figure } from "./figure.ts";
import { runInBackground } from "./requests.ts";
import { FRESH, MEMORY, PRACTICE, type ShopTask } from "./shop-tasks.ts";

const MODEL_CALLS = 8;
/** A longer answer is a dump of the file, in which the right words are no achievement. */
const ANSWER_CHARACTERS = 200;

export interface ShopOptions {
  set: "practice" | "fresh";
  /** Passed to `npm start`, such as `--model`. A path among them must be absolute. */
  startArguments: string[];
  /** Prints every reply and output. */
  transcripts: boolean;
}

/** Gives the tasks to the agent that `npm start` sets up, with its real model and servers. */
export async function measureShop(options: ShopOptions): Promise<Figure[]> {
  const state = mkdtempSync(path.join(tmpdir(), "baton-shop-"));
  const command = [path.join(ROOT, "cli/main.ts"), "start", "--port", "0", "--state", state];
  // Not in the checkout, whose mcp.json would hand its owner's servers to the model.
  const child = spawn(process.execPath, [...command, ...options.startArguments], {
    cwd: state,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  try {
    const client = clientFor(
      await originOf(child.stdout),
      readFileSync(path.join(state, "tenant.key"), "utf8").trim(),
    );
    const { model } = (await client.get("/v1/endpoints/local")).body;
    const tasks = options.set === "fresh" ? FRESH : PRACTICE;
    let right = 0;
    for (const [index, task] of tasks.entries()) {
      resetData(state);
      const body = { agent: "assistant", input: task.input, limits: { model_calls: MODEL_CALLS } };
      const session = `/v1/sessions/task-${index}`;
      const run = await runInBackground(client, session, body);
      const passed = isRight(task, run, state);
      right += Number(passed);
      if (options.transcripts) printTranscript((await client.get(`${session}/events`)).body.data);
      const outcome = JSON.stringify(run.error?.code ?? run.output).slice(0, 120);
      console.error(`${passed ? "right" : "wrong"} ${index}: ${task.input} -> ${outcome}`);
    }
    return [
      {
        figure: `Right answers to ${options.set} tasks, ${model}`,
        value: `${right} of ${tasks.length}`,
      },
    ];
  } finally {
    child.kill();
    await exited;
    rmSync(state, { recursive: true, force: true });
  }
}

async function originOf(output: NodeJS.ReadableStream): Promise<string> {
  for await (const line of createInterface(output)) {
    const origin = /ready at (\S+)/.exec(line)?.[1];
    if (origin) return origin;
  }
  throw new Error("Baton did not start.");
}

function resetData(state: string): void {
  cpSync(path.join(ROOT, "sample"), path.join(state, "sample"), { recursive: true });
  writeFileSync(
    path.join(state, "memory.jsonl"),
    MEMORY.map((line) => JSON.stringify(line)).join("\n"),
  );
}

/** A right answer with no tool call is a guess. */
function isRight({ answer, file }: ShopTask, run: Run, state: string): boolean {
  if (run.status !== "completed" || run.usage.tool_calls === 0) return false;
  if (answer) {
    const text = textOf(run.output);
    return text.length <= ANSWER_CHARACTERS && answer.test(text);
  }
  const [name = "", content] = file ?? [];
  const written = path.join(state, name);
  return existsSync(written) && content?.test(readFileSync(written, "utf8")) === true;
}

function printTranscript(events: Record<string, string>[]): void {
  for (const { type, input, text, output } of events) {
    if (type === "run.queued") console.error(`\n=== ${input}`);
    if (type === "model.replied") console.error(`--- model\n${text}`);
    if (type === "cell.finished") console.error(`--- output\n${output}`);
  }
}
