import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { readPieces, readStart } from "../../src/http/bodies.ts";
import { byteStream } from "../api/byte-stream.ts";

const bodyOf = (packets, cancel?) => new Response(byteStream(packets, cancel));

test("a body's text is the same wherever its packets are cut, however long they are", async () => {
  const text = fc
    .array(fc.tuple(fc.constantFrom("a", "é", "雨", "🙂"), fc.nat(5000)))
    .map((runs) => runs.map(([character, count]) => character.repeat(count)).join(""));
  const property = fc.asyncProperty(text, fc.array(fc.nat(50_000)), async (whole, places) => {
    const bytes = Buffer.from(whole);
    const cuts = [0, ...places.toSorted((a, b) => a - b)];
    const packets = cuts.map((cut, at) => bytes.subarray(cut, cuts[at + 1]));
    const pieces = [];
    await readPieces(bodyOf(packets), (piece) => pieces.push(piece));
    expect(pieces.join("")).toBe(whole);
    for (const body of [bodyOf(packets), new Response(bytes)]) {
      expect(await readStart(body, bytes.length)).toEqual({ text: whole, whole: true });
    }
  });
  await fc.assert(property, { seed: 2026, numRuns: 50 });
});

test("past the limit, or once the taker throws, the rest of a body is cancelled", async () => {
  const packets = ["abc", "def", "ghi"].map((text) => Buffer.from(text));
  const cancel = vi.fn();
  expect(await readStart(bodyOf(packets, cancel), 5)).toEqual({ text: "abcde", whole: false });
  const refuse = () => {
    throw new Error("No.");
  };
  await expect(readPieces(bodyOf(packets, cancel), refuse)).rejects.toThrow("No.");
  expect(cancel).toHaveBeenCalledTimes(2);
});
