import { expect, test } from "vitest";
import {
  batonForFile,
  eventually,
  gate,
  lastMessage,
  ok,
  python,
  setUpAgent,
} from "../../support/agents.ts";

const baton = batonForFile();

/** A model that echoes each task, and holds the one that says "hold". */
async function setUp(agent?) {
  const held = gate();
  const script = async (request) => {
    if (lastMessage(request) === "hold") await held.opened;
    return lastMessage(request);
  };
  return { held, ...(await setUpAgent(baton, { script, agent })) };
}

test("runs execute one at a time, in order", async () => {
  const { session, held, model } = await setUp();
  const first = await session.post("hold", { background: true });
  expect([first.status, first.body.status]).toEqual([202, "running"]);
  expect((await session.start("second")).status).toBe("queued");
  const third = await session.start("third");
  held.open();
  await session.reaches(third, "completed");
  expect(model.requests.map(lastMessage)).toEqual(["hold", "second", "third"]);
});

test("a queued run is held to a budget that the run before it has spent", async () => {
  const held = gate();
  const usage = { prompt_tokens: 900, completion_tokens: 100 };
  const { session, model } = await setUpAgent(baton, {
    settings: { limits: { tokens_per_month: 500 } },
    script: () => held.opened.then(() => ({ content: "done", usage })),
  });
  await session.start("first");
  const second = await session.start("second");
  held.open();
  expect((await session.reaches(second, "failed")).error.code).toBe("budget_exceeded");
  expect(model.requests).toHaveLength(1);
});

test("if_busy rejects, or cancels all that is there", async () => {
  const { session } = await setUp();
  const earlier = [await session.start("hold"), await session.start("queued")];
  expect((await session.post("no", { if_busy: "reject" })).status).toBe(409);
  expect((await session.run("now", { if_busy: "interrupt" })).output).toBe("now");
  for (const run of earlier) expect((await session.get(run)).status).toBe("cancelled");
  expect((await session.run("free", { if_busy: "reject" })).output).toBe("free");
});

test("100 runs may queue, and the next is refused", async () => {
  const { session } = await setUp();
  await session.start("hold");
  for (let count = 0; count < 100; count++) await session.start();
  const refused = await session.post("more", { background: true });
  expect([refused.status, refused.body.error.code]).toEqual([429, "rate_limited"]);
  expect((await session.run("now", { if_busy: "interrupt" })).output).toBe("now");
});

test("a cancel drops the model's request, ends the run once and starts the next", async () => {
  let dropped = false;
  const { session, model } = await setUpAgent(baton, {
    script(_, index, response) {
      if (index > 0) return "Next.";
      response.on("close", () => {
        dropped = true;
      });
    },
  });
  const run = await session.start();
  const next = await session.start();
  await eventually(() => expect(model.requests).toHaveLength(1));
  expect((await session.cancel(run)).status).toBe("cancelled");
  expect((await session.cancel(run)).status).toBe("cancelled");
  await session.reaches(next, "completed");
  expect((await session.cancel(next)).status).toBe("completed");
  expect(await session.events("run.cancelled")).toHaveLength(1);
  await eventually(() => expect(dropped).toBe(true));
});

test("a cancelled cell makes no more calls and keeps no variables", async () => {
  const held = gate();
  const { session, mcp } = await setUpAgent(baton, {
    servers: { shop: [{ name: "pay", handler: () => held.opened }] },
    script: [python("x = 1\nshop.pay(n=1)\nshop.pay(n=2)"), "Done."],
  });
  const run = await session.start();
  await eventually(() => expect(mcp.shop.calls).toHaveLength(1));
  await session.cancel(run);
  held.open();
  await session.run();
  expect(mcp.shop.calls).toHaveLength(1);
  expect(await session.variables()).toEqual([]);
});

test("an Idempotency-Key starts one run, and refuses another body", async () => {
  const { session, model } = await setUp();
  const post = (input) => session.post(input, {}, { "idempotency-key": "order 7" });
  const [first, second] = await Promise.all([post("one"), post("one")]);
  expect(second.body).toEqual(first.body);
  expect(model.requests).toHaveLength(1);
  expect((await post("two")).status).toBe(409);
});

test("what does not exist is 404, and a run that is refused creates no session", async () => {
  const { session, tenant } = await setUp();
  expect((await session.post("x", { agent: "nobody" })).status).toBe(404);
  expect((await session.post("x", { workers: [0] })).status).toBe(400);
  expect((await ok(tenant.get("/v1/sessions"))).data).toEqual([]);
  for (const route of ["", "/events", "/variables", "/runs", "/export", "/runs/run_1"]) {
    expect((await tenant.get(session.path + route)).status).toBe(404);
  }
  await session.run();
  expect((await tenant.get(`${session.path}/runs/run_1`)).status).toBe(404);
});

test("a run stops at its own cap, or at its agent's if that is lower", async () => {
  const { session } = await setUpAgent(baton, {
    script: [python("1")],
    agent: { limits: { model_calls: 3 } },
  });
  for (const [limits, calls] of [
    [{ model_calls: 2 }, 2],
    [{ model_calls: 9 }, 3],
    [{ tokens: 1 }, 1],
  ]) {
    const run = await session.run("Go.", { limits });
    expect([run.error.code, run.usage.model_calls]).toEqual(["run_limit_exceeded", calls]);
  }
});

test("runs are listed in pages, exported whole, and gone once the session is deleted", async () => {
  const long = "x".repeat(5000);
  const { session, tenant } = await setUpAgent(baton, {
    servers: { shop: [{ name: "echo" }] },
    script: [python('kept = shop.echo(text="x" * 5000)'), "Done."],
  });
  const runs = [await session.run(), await session.run()];
  const first = await ok(tenant.get(`${session.path}/runs?limit=1`));
  const second = await ok(tenant.get(`${session.path}/runs?limit=1&after=${first.next}`));
  expect([...first.data, ...second.data, second.next]).toEqual([...runs, null]);

  const exported = await ok(tenant.get(`${session.path}/export`));
  const lines = exported
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const events = lines.flatMap((line) => line.event ?? []);
  expect(lines.flatMap((line) => line.run ?? [])).toEqual(runs);
  expect(events).toMatchObject(await session.events());
  expect(events.find((event) => event.type === "tool.returned").value).toEqual({ text: long });
  expect(lines.at(-1).variables.data).toEqual(await session.variables());

  await ok(tenant.delete(session.path));
  expect((await tenant.get(`${session.path}/events`)).status).toBe(404);
  await session.run();
  expect(await session.events("run.queued")).toMatchObject([{ seq: 1 }]);
  expect(await session.variables()).toEqual([]);
});

test("deleting a session cancels its run and answers whoever waits for it", async () => {
  const { session, tenant, model } = await setUp();
  const reply = session.post("hold");
  await eventually(() => expect(model.requests).toHaveLength(1));
  await ok(tenant.delete(session.path));
  expect((await reply).body.status).toBe("cancelled");
});
