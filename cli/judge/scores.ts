import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { Reward } from "../../src/api/grades.ts";
import { tryParse } from "../../src/api/json.ts";
import { CliError, reasonOf } from "../errors.ts";

const Line = z.object({
  /** Stands for the run, the rubric, the way of judging and the endpoint. */
  key: z.string(),
  run: z.string(),
  right: z.boolean(),
  judge: z.string(),
  reward: Reward,
});
type Line = z.infer<typeof Line>;

/** The judgments that have been paid for. Lines are only appended, each in one write. */
export class Scores {
  readonly file: string;
  readonly #rewards = new Map<string, Reward>();

  constructor(folder: string, fresh = false) {
    this.file = path.join(folder, "scores.jsonl");
    let text: string;
    try {
      mkdirSync(folder, { recursive: true });
      if (fresh) rmSync(this.file, { force: true });
      text = existsSync(this.file) ? readFileSync(this.file, "utf8") : "";
      appendFileSync(this.file, text === "" || text.endsWith("\n") ? "" : "\n");
    } catch (error) {
      throw new CliError(`Cannot write ${this.file}: ${reasonOf(error)}. Give another --out.`);
    }
    // A line that a crash cut short costs one judgment, so it is no reason to stop.
    for (const line of text.split("\n")) {
      const { data } = Line.safeParse(tryParse(line) && JSON.parse(line));
      if (data) this.#rewards.set(data.key, data.reward);
    }
  }

  get(key: string): Reward | undefined {
    return this.#rewards.get(key);
  }

  add(line: Line): void {
    appendFileSync(this.file, `${JSON.stringify(line)}\n`);
    this.#rewards.set(line.key, line.reward);
  }
}
