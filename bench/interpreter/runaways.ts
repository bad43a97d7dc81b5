import type { Figure } from "../figure.ts";
import { amount } from "../statistics.ts";
import { alongside, type Cell, SMALL_CELL, withNotebook } from "./notebook.ts";

const BACKTRACK = 're.match(r"(a+)+$", "a" * 60 + "b")';
const SPIN = "def spin(*_):\n    while True: pass\n";

const LARGE: Cell = [`held = b"x" * 30_000_000\n${BACKTRACK}`, "TimeoutError"];

const RUNAWAYS: Record<string, Cell[]> = {
  "an endless loop": [["while True: pass", "TimeoutError"]],
  "endless allocation": [
    ["rows = []\nwhile True: rows.append(str(len(rows)) * 99)", "MemoryError"],
  ],
  "a regular expression": [[BACKTRACK, "TimeoutError"]],
  "a huge power": [["9 ** 9 ** 9", "TimeoutError"]],
  "a regular expression, with too much memory to park": [LARGE],
  "saving variables": [[`${SPIN}class A:\n    __getstate__ = spin\na = A()`, "TimeoutError"]],
  "restoring variables, and then a loop": [
    [`${SPIN}class A:\n    __setstate__ = spin\na = A()\na.n = 1\nprint(a.n)`, "1"],
    ["spin()", "TimeoutError"],
  ],
};

/** The slowest of another tenant's runs, made one after another while a cell runs away. */
export function measureRunaways(): AsyncGenerator<Figure> {
  return withNotebook(async function* (notebook) {
    await notebook.runAsAnother("warm-up", SMALL_CELL);
    const start = (cells: Cell[]) => notebook.run(crypto.randomUUID(), ...cells);
    const during = async (what: string, runaway: Promise<unknown>): Promise<Figure> => {
      const times = await alongside(notebook, runaway);
      return {
        figure: `Another tenant's slowest run during a runaway: ${what}`,
        value: `${amount(Math.max(...times), "ms")}, of ${times.length} runs`,
        target: "under 2,000 ms",
      };
    };
    for (const [what, cells] of Object.entries(RUNAWAYS)) yield await during(what, start(cells));
    const three = Promise.all([LARGE, LARGE, LARGE].map((cell) => start([cell])));
    yield await during("three at once, each with too much memory to park", three);
  });
}
