// @module-tag slow
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { measureAdmissions } from "../../bench/admissions.ts";
import { startBatonSide, withInspectedBaton } from "../../bench/speed/baton.ts";
import { startFloor } from "../../bench/speed/floor.ts";
import { startMocks } from "../../bench/speed/job.ts";
import { withSide } from "../../bench/speed/side.ts";
import { startMcpServer } from "../support/mcp-server.ts";

let mocks: Awaited<ReturnType<typeof startMocks>>;
beforeAll(async () => {
  mocks = await startMocks(20);
});
afterAll(() => mocks.close());

test.each([
  ["Baton", startBatonSide],
  ["the floor", startFloor],
])("%s does the whole job, and no more", (_name, start) =>
  withSide(start(mocks), async (side) => {
    await mocks.expecting(2, () => Promise.all([side.run("one"), side.run("two")]));
    await expect(mocks.expecting(2, () => side.run("one"))).rejects.toThrow(
      "2 runs made 3 turns and 10 calls.",
    );
  }),
);

test("a run whose tool adds wrongly is not timed", async () => {
  const server = await startMcpServer({ tools: [{ name: "add", handler: () => ({ sum: 30 }) }] });
  onTestFinished(server.close);
  await withSide(startBatonSide({ ...mocks, serverUrl: server.url }), (side) =>
    expect(side.run("one")).rejects.toThrow(/A wrong answer.*total=150/),
  );
});

test("the isolate's memory includes Python's, once a cell has run", () =>
  withInspectedBaton(mocks, async (side, isolate) => {
    expect((await isolate.collected()).wasm).toBe(0);
    const peak = await isolate.peakHeld(side.run("one"));
    expect(peak.wasm).toBeGreaterThan(10);
    expect(peak.heap).toBeGreaterThan(1);
  }));

test("the isolate's memory includes Python's image: compressed at first, and then twice whole", () =>
  withInspectedBaton(mocks, async (side, isolate) => {
    const read = (file) =>
      readFileSync(new URL(`../../src/interpreter/image/${file}`, import.meta.url));
    expect((await isolate.collected()).buffers).toBeGreaterThan(
      read("memory.bin").length / 2 ** 20,
    );
    await side.run("one");
    const imageMb = JSON.parse(read("layout.bin")).size / 2 ** 20;
    expect((await isolate.collected()).wasm).toBeGreaterThan(2 * imageMb);
  }));

test("a Tenant is sent the calls of real runs, and counts their usage", async () => {
  const figures = await Array.fromAsync(measureAdmissions(60));
  expect(figures.map(({ value }) => value)).toEqual([
    expect.stringMatching(/runs a second.*admit/),
    expect.stringMatching(/runs a second.*admit/),
  ]);
});
