import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { LIMITS } from "../../../src/api/limits.ts";
import { withinConnectionLimit } from "../../../src/runs/session/connection-limit.ts";
import { mock } from "../../mcp/client.ts";
import { scriptedEndpoint } from "../../models/scripted-endpoint.ts";

const timeout_seconds = 1;

/** A limited `fetch`, and a way to take all of its places for longer than the timeout. */
function crowded() {
  const BUSY = "about:busy";
  const limited = withinConnectionLimit((url, init) =>
    url === BUSY ? sleep(1300, new Response()) : fetch(url, init),
  );
  const fill = () =>
    Array.from({ length: LIMITS.callsAtOnce }, () => limited(BUSY, { method: "POST" }));
  return { fetch: limited, fill };
}

test("a model's time to answer does not run while its request is queued", async () => {
  const { fetch, fill } = crowded();
  const model = await scriptedEndpoint(["7"], { timeout_seconds });
  fill();
  expect(await model.ask({}, { fetch })).toMatchObject({ text: "7", attempt: 1 });
});

test("plain GETs get every place, and only streams are held to fewer", async () => {
  for (const [accept, places] of [
    ["application/json", LIMITS.callsAtOnce],
    ["text/event-stream", 3],
  ] as const) {
    let sent = 0;
    const limited = withinConnectionLimit(() => new Promise(() => sent++));
    for (let count = 0; count < 9; count++) limited("about:blank", { headers: { accept } });
    await sleep(0);
    expect(sent).toBe(places);
  }
});

test("a call's time does not run while it is queued, and does once it is sent", async () => {
  const { fetch, fill } = crowded();
  const tools = [{ name: "echo" }, { name: "hang", handler: () => new Promise(() => {}) }];
  const { call } = await mock(
    { tools, revision: "2026" },
    { fetch, timeout_seconds, protocol: { style: "stateless" } },
  );
  fill();
  expect(await Promise.all([call("echo"), call("hang")])).toEqual([
    { kind: "value", value: {} },
    { kind: "unknown", message: expect.stringContaining("timed out") },
  ]);
});
