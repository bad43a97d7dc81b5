import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { batonForFile, eventually, ok, runsItsInput, setUpAgent } from "../../support/agents.ts";

const baton = batonForFile();
const secret = `whsec_${Buffer.from("a secret for the tests").toString("base64")}`;

/** A receiver that verifies each delivery, and answers with `receiver.status`. */
async function setUp(status) {
  const receiver = { status, deliveries: [] };
  const server = createServer(async (request, response) => {
    const payload = new Webhook(secret).verify(await text(request), request.headers);
    receiver.deliveries.push({ id: request.headers["webhook-id"], ...payload });
    response.writeHead(receiver.status, { location: "/elsewhere" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { session, tenant } = await setUpAgent(baton, {
    servers: { shop: [{ name: "pay" }] },
    agent: { approve: ["*"] },
    script: runsItsInput,
  });
  const callback = { url: `http://127.0.0.1:${server.address().port}/?token=hush`, secret };
  const undelivered = async (run) =>
    (await ok(tenant.get(`${session.path}/runs/${run.id}/callbacks`))).data;
  return { receiver, session, tenant, callback, undelivered };
}

test("a signed callback comes when a run waits and when it ends", async () => {
  const { receiver, session, tenant, callback, undelivered } = await setUp(204);
  const waiting = await session.run("shop.pay()", { callback });
  await eventually(() => expect(receiver.deliveries).toHaveLength(1));
  const ended = await ok(session.resume(waiting, { id: waiting.waiting_for[0].id, approve: true }));
  await eventually(async () => expect(await undelivered(ended)).toEqual([]));
  expect(receiver.deliveries).toMatchObject([
    { type: "run.waiting", data: waiting },
    { type: "run.completed", data: ended },
  ]);
  expect(await ok(tenant.get(`${session.path}/export`))).not.toMatch(/hush|whsec_/);
});

test.each([500, 302])(
  "a %i is visible, and retried under the same id after a restart",
  async (status) => {
    const { receiver, session, callback, undelivered } = await setUp(status);
    const run = await session.run("1", { callback });
    const failed = {
      error: `The receiver answered ${status}.`,
      next_attempt_at: expect.any(String),
    };
    await eventually(async () => expect(await undelivered(run)).toMatchObject([failed]));
    await baton.restart();
    const before = receiver.deliveries.length;
    receiver.status = 200;
    await eventually(() => expect(receiver.deliveries.length).toBeGreaterThan(before));
    await eventually(async () => expect(await undelivered(run)).toEqual([]));
    expect(new Set(receiver.deliveries.map((delivery) => delivery.id)).size).toBe(1);
  },
);

test("410 ends the retries", async () => {
  const { session, callback, undelivered } = await setUp(410);
  const run = await session.run("1", { callback });
  await eventually(async () =>
    expect(await undelivered(run)).toMatchObject([{ attempts: 1, next_attempt_at: null }]),
  );
});

test("a secret that cannot sign is refused with the run", async () => {
  const { session, callback } = await setUp(200);
  const { status, body } = await session.post("1", {
    callback: { ...callback, secret: "not base64!" },
  });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining("callback.secret")]);
});
