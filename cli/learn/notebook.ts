import { appendFileSync, existsSync, readFileSync, truncateSync } from "node:fs";
import { parseExact } from "../../src/api/exact-json.ts";
import { CliError } from "../errors.ts";
import { hashOf } from "../eval/plan.ts";

/** A log of finished work, by what it was made from, so that the next try need not do it again. */
export class Notebook {
  readonly #file: string;
  readonly #id: string;
  readonly #notes = new Map<string, unknown>();
  readonly #underWay = new Map<string, Promise<unknown>>();

  /** Notes that were taken under another `id` are not found. */
  constructor(file: string, id: string) {
    this.#file = file;
    this.#id = id;
    if (!existsSync(file)) return;
    // What follows the last newline was cut short by a crash.
    truncateSync(file, readFileSync(file).lastIndexOf("\n") + 1);
    for (const [at, line] of readFileSync(file, "utf8").split("\n").slice(0, -1).entries()) {
      try {
        this.#notes.set(...(parseExact(line) as [string, unknown]));
      } catch {
        throw new CliError(`${file}, line ${at + 1} is damaged. Delete that line.`);
      }
    }
  }

  keyOf(subject: unknown): string {
    return hashOf([this.#id, subject]);
  }

  read<Note>(subject: unknown): Note | undefined {
    return this.#notes.get(this.keyOf(subject)) as Note | undefined;
  }

  write(subject: unknown, note: unknown): void {
    appendFileSync(this.#file, `${JSON.stringify([this.keyOf(subject), note])}\n`);
    this.#notes.set(this.keyOf(subject), note);
  }

  /** The note on `subject`, which `work` makes if there is none. */
  async once<Note>(subject: unknown, work: () => Promise<Note>): Promise<Note> {
    const key = this.keyOf(subject);
    if (this.#notes.has(key)) return this.#notes.get(key) as Note;
    if (!this.#underWay.has(key)) {
      const noted = work().then((note) => this.write(subject, note));
      this.#underWay.set(key, noted);
    }
    await this.#underWay.get(key);
    return this.#notes.get(key) as Note;
  }
}
