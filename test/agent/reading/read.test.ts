import * as fc from "fast-check";
import { expect, test } from "vitest";
import { loopIn } from "../../../src/agent/reading/loops.ts";
import { hasRunOn, read } from "../../../src/agent/reading/read.ts";
import { REPLY_WORDS } from "../../../src/agent/reading/wording.ts";
import { Draft } from "../../../src/models/draft.ts";

const endpoint = { base_url: "http://127.0.0.1/v1", model: "scripted", context_tokens: 32_768 };
const callee = {
  python: "shop.stock",
  native: "shop__stock",
  parameters: ["sku"],
  takesText: () => true,
};
const listenerOf = (calling) => ({
  words: REPLY_WORDS,
  calling,
  firstTurn: false,
  tools: {
    identify: async (name) => ([callee.python, callee.native].includes(name) ? callee : null),
    inCatalog: async () => false,
    explain: async (name) => `There is no ${name}.`,
  },
});

/** Streams the text in chunks of the given sizes, and stops where `endsEarly` says to. */
async function streamed(text: string, sizes: number[], endsEarly?) {
  const draft = new Draft(endpoint, { messages: [], endsEarly }, () => {});
  draft.begun = true;
  for (let at = 0, count = 0; at < text.length && !draft.finished; count++) {
    const size = sizes[count % sizes.length];
    draft.addText(text.slice(at, at + size));
    at += size;
    draft.check(() => {});
    if (endsEarly) await new Promise(setImmediate);
  }
  if (!draft.finished) draft.ending = "stop";
  return draft.finish();
}

const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const calling = fc.constantFrom("code", "json");
const CELL = '```python\nshop.stock(sku="mug")\n```';
const CALL = '<tool_call>{"name": "shop__stock", "arguments": {"sku": "cup"}}</tool_call>';
const TAGGED = "<function=shop__stock>\n<parameter=sku>\njug\n</parameter>\n</function>";
const PROSE = "This asks the shop how many mugs it has, and then shows what the shop says.";
const SCRAPS = [
  ...[CELL, CALL, TAGGED, PROSE, "Output: 0", "```", "```py-example", "<code>", "</code>"],
  ...["<think>", "</think>", "<|channel>thought", "<channel|>", "<|start|>assistant", "<|end|>"],
  ...["<tool_call>", "[TOOL_CALLS]", 'shop.stock(sku="pan")', "`", '"', "{", " ", "\n", "\n", "\n"],
];

test("where the chunks are cut never changes how a reply is read", async () => {
  const scraps = fc.array(fc.constantFrom(...SCRAPS), { maxLength: 10 });
  const property = fc.asyncProperty(scraps, sizes, calling, async (parts, cuts, way) => {
    const reading = async (chunks) => read(await streamed(parts.join(""), chunks), listenerOf(way));
    expect(await reading(cuts)).toEqual(await reading([Infinity]));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("where the chunks are cut never changes what runs of a reply that is ended early", async () => {
  const step = fc.constantFrom(CELL, CALL, TAGGED, '```\nshop.stock(sku="pan")\n```');
  const reply = fc.tuple(
    fc.constantFrom("", `${PROSE}\n`, `<think>\n${CELL}\n${PROSE}\n</think>`),
    fc.array(step, { minLength: 1, maxLength: 3 }),
    fc.constantFrom("\n", "\n\nAnd then:\n"),
    fc.constantFrom(
      "",
      `\n${PROSE} ${PROSE}`,
      `\nOutput: 0\n${CELL}`,
      `\n\`\`\`\n0\n\`\`\`\n${CALL}`,
    ),
  );
  let ended = 0;
  const property = fc.asyncProperty(reply, sizes, async ([lead, steps, between, rest], cuts) => {
    const listener = listenerOf("code");
    const text = lead + steps.join(between) + rest;
    const early = await streamed(text, cuts, (soFar) => hasRunOn(soFar, listener));
    if (early.finish === "ended_early") ended++;
    const whole = await read(await streamed(text, [Infinity]), listener);
    expect(whole.kind).toBe("cell");
    expect(await read(early, listener)).toEqual(whole);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  expect(ended).toBeGreaterThan(150);
});

test("the checks on a streaming reply read it a fixed number of times, however long it is", async () => {
  let characters = 0;
  await streamed("word ".repeat(40_000), [50], async ({ text }) => {
    characters += text.length;
    return false;
  });
  expect(characters / 200_000).toBeLessThan(50);
});

// A scan that went back over the text would not finish at this size.
test.each([
  ...["`", "`` ", " ", "\n", '"', "'''", "(", "a.", "a=", "a ", "{", "-", "<code>", "x <code>a"],
  ...["<tool_call>", "x <function=f><parameter=a>", "```\n", "```python a", "f()\n", "to=a "],
])("a long reply of nothing but %j is read", async (piece) => {
  const body = piece.repeat(100_000 / piece.length);
  for (const lead of ["x", `${CELL}\n`, "<tool_call>", "```\n"]) {
    const reading = await read(await streamed(lead + body, [Infinity]), listenerOf("code"));
    expect(reading.kind === "cell").toBe(lead.startsWith(CELL));
  }
});

const numbered = (line) => Array.from({ length: 200 }, (_, at) => line(at)).join("\n");
test.each(
  Object.entries({
    "a table of equal rows": `| Item | State |\n${"| Blue mug | in stock |\n".repeat(100)}`,
    "equal lines of CSV": "Blue mug,in stock,3\n".repeat(100),
    "a list of equal items": "- delivered today\n".repeat(100),
    "a list of equal records": `rows = [\n${'    {"sku": "mug", "units": 1},\n'.repeat(100)}]`,
    "a list on one line": `rows = [${'"delivered", '.repeat(200)}]`,
    zeros: `x = [${"0, ".repeat(1000)}]`,
    "a long string": `text = "${"lorem ipsum dolor ".repeat(100)}"`,
    "a string of many lines": `text = """\n${"All work and no play.\n".repeat(100)}"""`,
    "a rule": "=".repeat(5000),
    "calls that differ": numbered((at) => `shop.reorder(sku="mug", shelf=${at})`),
    "a sentence said a few times": "I am sorry, I will try that again. ".repeat(8),
  }),
)("%s is no loop", (_, text) => {
  expect([loopIn(text, false), loopIn(text, true)]).toEqual([null, null]);
});

test("data is a loop only when it goes on and on, and never ends", () => {
  const zeros = `x = [${"0, ".repeat(2000)}`;
  expect([loopIn(zeros, true)?.period, loopIn(`${zeros}]`, true)]).toEqual([3, null]);
});

test("any sentence that repeats is found, with its period, whatever comes before it", async () => {
  const word = fc.constantFrom(..."the shop has no mugs so I will ask it again".split(" "));
  const words = (maxLength) =>
    fc.array(word, { maxLength, size: "max" }).map((all) => all.join(" "));
  const property = fc.property(words(100), words(300), (lead, body) => {
    const stretch = `Therefore, ${body}. `;
    const loop = loopIn(`${lead}\n${stretch.repeat(7 + 700 / stretch.length)}`, false);
    expect(loop).toEqual({ start: lead.length + 1, period: stretch.length });
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
