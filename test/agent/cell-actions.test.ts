import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { parseExact } from "../../src/api/exact-json.ts";
import { hashOf } from "../../src/runs/journal/keys.ts";

test("a request has the key that format 1 gave it, so a stored cell finds its results", () => {
  const call = (keywords: string) =>
    `{"action":"call","server":"s","tool":"t","positional":[],"keywords":${keywords}}`;
  const now = call('{"a":20.0,"b":19.90,"c":9007199254740993,"d":{"30":1e+16,"10":-0.0}}');
  const stored = call(
    '{"a":20,"b":19.9,"c":"9007199254740993","d":{"10":0,"30":10000000000000000}}',
  );
  expect(hashOf(parseExact(now))).toBe(
    createHash("sha256").update(stored).digest("hex").slice(0, 20),
  );
});
