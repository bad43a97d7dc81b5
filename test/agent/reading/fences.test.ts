import * as fc from "fast-check";
import { expect, test } from "vitest";
import { partsOf } from "../../../src/agent/reading/parts.ts";

function cellOf(reply: string) {
  const blocks = partsOf(reply).filter(({ language }) => language.startsWith("py"));
  return blocks.length > 0 ? blocks.map(({ code }) => code).join("\n") : null;
}

test.each([
  ["no block", "It is 7.", null],
  ["another language", "```json\n{}\n```", null],
  ["a block with no language", "```\nx = 1\n```", null],
  ["inline code", "Write ```python``` to open one.", null],
  ["a block quoted in another", "````text\n```python\nx = 1\n```\n````", null],
  ["two blocks", "```python\nx = 1\n```\nand\n```py\ny = 2\n```", "x = 1\ny = 2"],
  ["letter case and Windows line ends", "```Python \r\nx = 1\r\n```\r\n", "x = 1"],
  [
    "a block inside a list",
    "1. Run:\n   ```python\n   if x:\n       y = 2\n   ```",
    "if x:\n    y = 2",
  ],
  ["a block opened after a sentence", "Here: ```python\nx = 1\n```", "x = 1"],
  ["no closer", "```python\nx = 2", "x = 2"],
  ["two backticks of a closer", "```python\nx = 2\n``", "x = 2"],
  ["part of a closing tag", "```python\nx = 2\n</code", "x = 2"],
  ["a closer on the last line of code", "```python\nx = 2```", "x = 2"],
  ["prose after such a closer", "```python\nx = 2```\nDone", "x = 2"],
  ["a block on one line", "Run ```python print(1)```\nDone", "print(1)"],
  ["a fence in a string", '```python\ns = """\n```\n"""\n```\nDone', 's = """\n```\n"""'],
  [
    "quotes in a comment or string",
    "```python\na = '\"\"\"' # '''\n```\nDone",
    "a = '\"\"\"' # '''",
  ],
])("%s", (_, reply, cell) => {
  expect(cellOf(reply)).toBe(cell);
});

test("the blocks of a reply come out unchanged, whatever the prose between them", async () => {
  const lines = (unit) => fc.array(fc.string({ unit: fc.constantFrom(...unit) }), { minLength: 1 });
  const part = fc.tuple(lines("ab '\"#\\"), lines("xy =(#\\"));
  const property = fc.property(fc.array(part, { minLength: 1 }), (parts) => {
    const reply = parts.flatMap(([prose, code]) => [...prose, "```python", ...code, "```"]);
    expect(cellOf(reply.join("\n"))).toBe(parts.flatMap(([, code]) => code).join("\n"));
  });
  await fc.assert(property, { seed: 1 });
});
