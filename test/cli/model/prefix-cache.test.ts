import { expect, test } from "vitest";
import { PrefixCache } from "../../../cli/model/prefix-cache.ts";
import { scratch } from "../scratch.ts";

/** A cache over a scripted sequence, which counts the files that it writes. */
function startCache() {
  const files = new Map<string, string[]>();
  const sequence = {
    model: { llama: { gpu: false } },
    contextTokens: [] as string[],
    get nextTokenIndex() {
      return this.contextTokens.length;
    },
    async adaptStateToTokens(tokens: string[]) {
      const differs = this.contextTokens.findIndex((token, i) => token !== tokens[i]);
      if (differs >= 0) this.contextTokens = tokens.slice(0, differs);
    },
    async saveStateToFile(file: string) {
      files.set(file, this.contextTokens);
      return { fileSize: 1 };
    },
    async loadStateFromFile(file: string) {
      this.contextTokens = files.get(file);
    },
  };
  const cache = new PrefixCache(sequence as never, scratch());
  /** Serves a prompt of parts of 200 tokens each, and returns how many parts had to be read. */
  async function read(...parts: string[]) {
    const tokens = parts.flatMap((part) => Array(200).fill(part));
    const cached = await cache.restore(tokens);
    sequence.contextTokens = tokens;
    return (tokens.length - cached) / 200;
  }
  return { read, files };
}

test("tasks that follow one another read their shared beginning once, and write no file", async () => {
  const { read, files } = startCache();
  await read("rules");
  for (const task of "abcde") {
    expect([await read("rules", task), await read("rules", task, "result")]).toEqual([1, 1]);
  }
  expect(files.size).toBe(0);
});

test("two agents that alternate each write their beginning once", async () => {
  const { read, files } = startCache();
  await read("worker", "first");
  await read("judge", "first");
  for (const task of "abcde") {
    expect([await read("worker", task), await read("judge", task)]).toEqual([1, 1]);
  }
  expect(files.size).toBe(2);
});

test("sessions that begin alike and take turns are read again only once", async () => {
  const { read } = startCache();
  const counts = [];
  for (let turn = 0; turn < 50; turn++) {
    for (const session of "ab") counts.push(await read("rules", session, ...Array(turn).fill("x")));
  }
  expect(counts).toEqual([2, 1, 2, ...Array(97).fill(1)]);
});

test("the writing stops once sessions no longer come back", async () => {
  const { read, files } = startCache();
  for (const session of "aba") await read("rules", session);
  for (let task = 0; task < 80; task++) await read("rules", `task ${task}`);
  expect(files.size).toBe(64);
});
