import * as fc from "fast-check";
import { expect, test } from "vitest";
import { buildGlue } from "../../scripts/interpreter/glue.ts";

const SIZE = 65_536;
const IMAGE_SIZE = SIZE / 2;
const module = new WebAssembly.Module(buildGlue()["swap.wasm"]);

function startSwap() {
  const [live, marks, image, snapshots] = [1, 1, 1, 2].map(
    (initial) => new WebAssembly.Memory({ initial }),
  );
  const env = { live, marks, image, snapshots, imageSize: IMAGE_SIZE };
  const swap = new WebAssembly.Instance(module, { env }).exports;
  const bytes = Buffer.from(live.buffer).fill("image", 0, IMAGE_SIZE);
  Buffer.from(image.buffer).set(bytes);
  const write = (at, values) => {
    swap.mark(at, values.length);
    bytes.set(values, at);
  };
  return { swap, bytes, write, image: Buffer.from(image.buffer) };
}

test("a snapshot in parts brings back every write, and a reset leaves none", async () => {
  const nearBorder = fc.constantFrom(200, IMAGE_SIZE, SIZE - 400);
  const write = fc.record({
    at: fc.tuple(nearBorder, fc.integer({ min: -200, max: 200 })).map(([at, by]) => at + by),
    values: fc.uint8Array({ maxLength: 200, size: "max" }),
  });
  const border = fc.tuple(nearBorder, fc.nat(2)).map(([at, by]) => ((at >> 6) + by) << 6);
  const property = fc.property(fc.array(write), border, (writes, border) => {
    const { swap, bytes, write, image } = startSwap();
    for (const { at, values } of writes) write(at, values);
    const written = Buffer.from(bytes);
    const middle = swap.save(0, border, 0, true);
    const end = swap.save(border, SIZE, middle, false);
    expect(swap.save(border, SIZE, middle, true)).toBe(end);
    swap.reset();
    expect(bytes.equals(image)).toBe(true);
    swap.load(0, end);
    expect(bytes.equals(written)).toBe(true);
    swap.reset();
    expect(bytes.equals(image)).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("within the image, a snapshot holds only the words that differ from it", () => {
  const { swap, write, image } = startSwap();
  write(0, image.subarray(0, IMAGE_SIZE));
  expect(swap.save(0, SIZE, 0, false)).toBe(0);
  write(1_001, [0]);
  expect(swap.save(0, SIZE, 0, false)).toBe(10);
});
