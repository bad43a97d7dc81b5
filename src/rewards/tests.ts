import type { Json } from "../api/json.ts";
import { clipEnd, textOf } from "../api/text.ts";
import type { Cell, CellHost, CellResult } from "../interpreter/cell.ts";
import { runCell } from "../interpreter/run-cell.ts";
import { answerCell, testsCell } from "./test-programs.ts";
import type { Verdict } from "./verdict.ts";

const MAX_MESSAGES = 1_000;
const MAX_CHARACTERS = 8 * 2 ** 20;
const MAX_REPLAYS = 20;
const SEED = "0".repeat(64);
const FENCED = /^([ \t]*)``` ?(\w{0,20})[^\n`]{0,200}\n([\s\S]*?)(?:^[ \t]*```|(?![\s\S]))/gm;

/** What the sandboxes have of the run that grades. */
type Grader = Pick<Cell, "swapSpace" | "signal">;

class Stopped extends Error {}

/**
 * Runs the tests and the answer's code in two sandboxes, which take turns and pass only data. So
 * nothing that the answer prints, patches or exits from is the tests', and they alone give the verdict.
 */
export async function runTests(tests: string, output: Json, grader: Grader): Promise<Verdict> {
  const [tester, answerer] = [new Sandbox(grader), new Sandbox(grader)];
  const answering = answerer.run(answerCell(codeOf(textOf(output))), tester, 1);
  const testing = tester.run(testsCell(tests), answerer, 0);
  let answerEnded = false;
  const first = await Promise.race([testing, answering]).finally(() => {
    answerEnded = answerer.ended;
    for (const side of [tester, answerer]) side.stop();
  });
  await Promise.all([testing, answering]);

  if (first.status === "evicted") {
    const message = "The sandbox had no room to keep the answer's memory between two tests.";
    return { score: null, error: { code: "too_large", message } };
  }
  if (first.status === "stopped") return failed(first.output);
  if (answerEnded) return failed("The answer's code ended before the tests did.");
  const [verdict, why = first.output] = (first.answer?.value ?? []) as string[];
  if (verdict === "broken")
    return { score: null, error: { code: "invalid_request", message: why } };
  return verdict === "passed" ? { score: 1 } : failed(why);
}

function failed(reason: string): Verdict {
  return { score: 0, reason: clipEnd(reason, 500) };
}

/** Blocks that define nothing are examples of use, unless there are no others. */
function codeOf(answer: string): string {
  const blocks = [...answer.replaceAll("\r\n", "\n").matchAll(FENCED)]
    .filter(([, , language = ""]) => /^(python3?|py|)$/i.test(language))
    .map(([, indent, , code]) => `\n${code}`.replaceAll(`\n${indent}`, "\n"));
  const defining = blocks.filter((code) => /^(def|class|import|from|async) /m.test(code));
  return (defining.length > 0 ? defining : blocks).join("\n") || answer;
}

/** One sandbox. It keeps what it was sent, to be replayed if it loses its memory while it waits. */
class Sandbox {
  ended = false;
  readonly #grader: Grader;
  readonly #inbox: string[] = [];
  #characters = 0;
  #sent = 0;
  #stopped = false;
  #change = Promise.withResolvers<void>();

  constructor(grader: Grader) {
    this.#grader = grader;
  }

  stop(): void {
    this.#stopped = true;
    this.#change.resolve();
  }

  /** `silent`: how many of its first requests only listen. */
  async run(code: string, other: Sandbox, silent: number): Promise<CellResult> {
    this.#sent = silent;
    const bindings = { other_side: { server: "tests", tool: "exchange" } };
    const cell = { ...this.#grader, code, bindings, variables: null, now: 0, seed: SEED };
    try {
      for (let replays = 0; ; replays++) {
        const result = await runCell({ ...cell, host: this.#host(other) });
        if (result.status !== "evicted" || replays === MAX_REPLAYS) return result;
      }
    } catch (error) {
      if (error instanceof Stopped) return { status: "stopped", output: error.message };
      throw error;
    } finally {
      this.ended = true;
    }
  }

  #receive(message: string): void {
    this.#characters += message.length;
    if (this.#inbox.push(message) > MAX_MESSAGES || this.#characters > MAX_CHARACTERS) {
      throw new Stopped(`The tests and the answer exchanged over ${MAX_MESSAGES} calls, or 8 MB.`);
    }
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }

  #host(other: Sandbox): CellHost {
    let asked = 0;
    let open: number | null = null;
    return {
      start: (requests) => {
        for (const { id, request } of requests) {
          const [message] = request.action === "call" ? request.positional : [];
          if (open !== null || typeof message !== "string")
            throw new Stopped("There are no tools here.");
          open = id;
          if (++asked <= this.#sent) continue;
          this.#sent = asked;
          other.#receive(message);
        }
      },
      next: async (deadline) => {
        const id = open;
        if (id === null && deadline !== null) return null;
        while (id !== null && !this.#stopped && this.#inbox.length < asked)
          await this.#change.promise;
        const value = this.#inbox[asked - 1];
        if (id === null || value === undefined || this.#stopped)
          throw new Stopped("It waited for nothing.");
        open = null;
        return { id, reply: { value }, at: 0 };
      },
    };
  }
}
