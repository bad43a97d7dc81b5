import * as fc from "fast-check";
import { expect, test } from "vitest";
import { withoutHistory } from "../../../src/router/chat/body.ts";
import { proseOf, proseSoFar } from "../../../src/router/chat/prose.ts";

test("a body keeps all but its earlier messages, however it is laid out and split", async () => {
  const awkward = fc.constantFrom('"messages":[', "\\", '\\"', "],", "é{");
  const value = fc.oneof(fc.jsonValue(), awkward, fc.record({ messages: fc.array(awkward) }));
  const body = fc.record({ a: value, messages: fc.array(value), z: fc.array(value) });
  const keeps = async (sent, indent, size) => {
    const bytes = Buffer.from(JSON.stringify(sent, null, indent));
    const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const kept = JSON.parse(String(await withoutHistory(ReadableStream.from(pieces))));
    expect(JSON.stringify(kept)).toBe(
      JSON.stringify({ ...sent, messages: sent.messages.slice(-1) }),
    );
  };
  const sizes = fc.integer({ min: 1, max: 9000 });
  await fc.assert(fc.asyncProperty(body, fc.nat(2), sizes, keeps), { seed: 1, numRuns: 200 });
});

test.each([
  ["I will look.", "\n```python\nshop.read()\n```"],
  ["I will look.", " ```python\nshop.read()```"],
  ["I will look.", '<tool_call>{"name": "read"}</tool_call>'],
  ["好的，我来查。", "\n\ntotal = shop.read()"],
  ["", "shop.read(order=7)"],
  ["", '{"name": "read"}'],
  ["", "[TOOL_CALLS]read[ARGS]{}"],
  ["", "for order in orders:\n  print(order)"],
])("of %j and then %j, a letter at a time, only the first is shown", (prose, code) => {
  const reply = prose + code;
  let shown = "";
  for (let end = 1; end <= reply.length; end++) {
    shown += proseSoFar(reply.slice(0, end), shown.length).slice(shown.length);
  }
  expect([shown, proseOf(reply)]).toEqual([prose, prose]);
});
