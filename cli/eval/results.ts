import { randomBytes } from "node:crypto";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  truncateSync,
} from "node:fs";
import path from "node:path";
import { writeFileSync } from "atomically";
import type { Run } from "../../client/index.ts";
import { CliError, reasonOf } from "../errors.ts";
import { lock } from "../lock.ts";
import type { Trial } from "./plan.ts";

/** One run of an evaluation. */
export interface Result
  extends Pick<Run, "agent" | "session" | "status" | "error" | "reward">,
    Pick<Trial, "key" | "judging">,
    Partial<Pick<Trial, "content" | "readOnly">> {
  /** How many results with this key came before it. */
  retry: number;
  run: string;
  task: string;
  /** Clipped. */
  output: string;
  turns: number;
  /** The agent's own, without the judge's. */
  usage: Run["usage"];
  seconds: number;
  /** How many of a conductor's steps and reviews came to nothing. */
  faults: number;
  /** How many calls asked for approval, and were denied it. */
  denied?: number;
}

export function isScored(result: Result | undefined): boolean {
  return typeof result?.reward?.score === "number";
}

const FORMAT = 1;
const NAME = "runs.jsonl";
const TASKS = "current-tasks.txt";

/** An evaluation's folder. Its log is a line that names it, and then a line for each result. */
export class Results {
  /** Sessions are named after it, which is how a run that was under way is found again. */
  readonly id: string;
  readonly #byKey: Map<string, Result[]>;
  readonly #file: string;
  readonly #tasksFile: string;

  constructor(folder: string) {
    this.#file = path.join(folder, NAME);
    this.#tasksFile = path.join(folder, TASKS);
    if (!existsSync(this.#file))
      throw new CliError(`${folder} holds no evaluation. "baton eval" makes one.`);
    // What follows the last newline was cut short by a crash.
    const lines = readFileSync(this.#file, "utf8").split("\n").slice(0, -1);
    const [head, ...results] = lines.map((line, at) => {
      try {
        return JSON.parse(line);
      } catch {
        throw new CliError(
          `${this.#file}, line ${at + 1} is damaged. Delete that line, or give --fresh.`,
        );
      }
    });
    if (head?.format !== FORMAT) {
      throw new CliError(
        `${this.#file} is not a log that this Baton reads. Name another folder, or give --fresh.`,
      );
    }
    this.id = head.id;
    this.#byKey = Map.groupBy(results as Result[], ({ key }) => key);
  }

  /** For writing, which one process does at a time. */
  static async open(folder: string, fresh = false): Promise<Results> {
    const file = path.join(folder, NAME);
    try {
      mkdirSync(folder, { recursive: true });
    } catch (error) {
      throw new CliError(
        `Cannot make the folder ${folder}: ${reasonOf(error)}. Give another with --out.`,
      );
    }
    if (!(await lock(path.join(folder, ".lock"), 0))) {
      throw new CliError(`Another command is writing to ${folder}. Wait for it, or give --out.`);
    }
    if (fresh && existsSync(file)) renameSync(file, path.join(folder, `runs-${Date.now()}.jsonl`));
    const whole = existsSync(file) ? readFileSync(file).lastIndexOf("\n") + 1 : 0;
    if (existsSync(file)) truncateSync(file, whole);
    if (whole === 0) {
      appendFileSync(
        file,
        `${JSON.stringify({ format: FORMAT, id: randomBytes(6).toString("hex") })}\n`,
      );
    }
    return new Results(folder);
  }

  add(result: Result): void {
    appendFileSync(this.#file, `${JSON.stringify(result)}\n`);
    this.#byKey.set(result.key, [...(this.#byKey.get(result.key) ?? []), result]);
  }

  /** How many results the trial has had. */
  tries({ key }: Trial): number {
    return (this.#byKey.get(key)?.at(-1)?.retry ?? -1) + 1;
  }

  /** Oldest first, by any judge. A run that was free to change things is no read-only one. */
  history({ key, readOnly }: Trial): Result[] {
    return (this.#byKey.get(key) ?? []).filter(
      (result) => !readOnly || result.readOnly || result.usage.tool_calls === 0,
    );
  }

  /** The latest that was graded as the trial asks. */
  of(trial: Trial): Result | undefined {
    return this.history(trial).findLast(({ judging }) => judging === trial.judging);
  }

  /** Names the tasks, by `content`, whose results still count. */
  setTasks(contents: string[]): void {
    writeFileSync(this.#tasksFile, contents.join("\n"));
  }

  /** For each trial of a task that still counts, its latest result with a score, or else its latest. */
  current(): Result[] {
    const tasks = existsSync(this.#tasksFile)
      ? new Set(readFileSync(this.#tasksFile, "utf8").split(/\s+/))
      : undefined;
    return [...this.#byKey.values()]
      .flatMap((results) => results.findLast(isScored) ?? results.slice(-1))
      .filter(({ content }) => !content || !tasks || tasks.has(content));
  }
}
