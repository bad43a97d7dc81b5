import { expect, test } from "vitest";
import { Baton } from "../../../client/index.ts";
import {
  batonForFile,
  eventsOf,
  eventually,
  gate,
  ok,
  python,
  sessionOf,
  setUpAgent,
} from "../../support/agents.ts";

const APP = "https://app.example.com";
const baton = batonForFile({ bindings: { BATON_CORS_ORIGINS: APP } });
const ADA = "auth0|ada+1%@example.com";
const at = (user) => `/v1/users/${encodeURIComponent(user)}`;

async function setUp(options = {}) {
  const parts = await setUpAgent(baton, { script: () => "Hello.", ...options });
  const signIn = async (user, body?) => {
    const { token } = await ok(parts.tenant.post(`${at(user)}/tokens`, body));
    const client = baton.client(token);
    const names = async () => (await ok(client.get("/v1/sessions"))).data.map(({ name }) => name);
    return { ...client, names, session: (name) => sessionOf(baton, client, name) };
  };
  return { ...parts, signIn, app: (name) => sessionOf(baton, parts.tenant, name) };
}

test("a user's token starts, lists, reads and deletes their sessions, and no other user's", async () => {
  const { signIn, app } = await setUp();
  const [ada, bob] = await Promise.all([signIn(ADA), signIn("bob")]);
  const key = { "idempotency-key": "same" };
  const run = await ok(ada.session("one").post("Hi", {}, key));
  expect(run).toMatchObject({ user: ADA, output: "Hello." });
  await app("ticket:1").run("Hi", { user: ADA, metadata: { risk: "high" } });
  await ada.session("ticket:1").run("More", { user: ADA });
  await bob.session("bob:two").run();
  expect([await ada.names(), await bob.names()]).toEqual([["ticket:1", "one"], ["bob:two"]]);
  expect(JSON.stringify(await ok(ada.get("/v1/sessions/ticket:1/runs")))).not.toContain("risk");

  const tries = [
    bob.session("one").post("Hi", {}, key),
    bob.session("one").post("Hi", { if_busy: "interrupt" }),
    bob.session("one").stream("/events"),
    bob.get(`/v1/sessions/one/runs/${run.id}`),
    bob.delete("/v1/sessions/one"),
  ];
  expect((await Promise.all(tries)).map(({ status }) => status)).toEqual(tries.map(() => 404));
  expect((await bob.session("mine").post("Hi", { user: ADA })).status).toBe(403);
  expect((await bob.get(`/v1/sessions?user=${encodeURIComponent(ADA)}`)).status).toBe(403);

  await ok(ada.delete("/v1/sessions/one"));
  expect(await ada.names()).toEqual(["ticket:1"]);
});

test("of users who begin one name at once, with one Idempotency-Key, only one gets it", async () => {
  const { signIn } = await setUp();
  const users = await Promise.all(["a", "b", "c", "d"].map((user) => signIn(user)));
  const replies = await Promise.all(
    users.map((user) => user.session("same").post("Hi", {}, { "idempotency-key": "k" })),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 404, 404, 404]);
});

test("a user who takes a name first gets nothing that was meant for someone else", async () => {
  const { tenant, signIn, app } = await setUp();
  const eve = await signIn("eve");
  expect((await eve.session("ticket:7").post("Mine")).status).toBe(404);
  await eve.session("ticket-7").run();

  const { token } = await ok(tenant.post("/v1/sessions/ticket-7/tokens"));
  const holder = sessionOf(baton, baton.client(token), "ticket-7");
  const chat = { model: "agent", messages: [{ role: "user", content: "Private" }] };
  const tries = [
    app("ticket-7").post("Private"),
    app("ticket-7").post("Private", { user: ADA }),
    holder.post("Private"),
    tenant.post("/v1/chat/completions", chat, { "x-baton-session": "ticket-7" }),
  ];
  expect((await Promise.all(tries)).map(({ status }) => status)).toEqual(tries.map(() => 409));
  await app("ticket-7").run("For Eve", { user: "eve" });
  expect(JSON.stringify(await eve.session("ticket-7").events())).not.toContain("Private");
});

test("a user's token keeps to its agents, and approves only if it was made to", async () => {
  const { tenant, signIn } = await setUp({
    servers: { shop: [{ name: "refund" }] },
    agent: { approve: ["shop/refund"] },
    script: [python("refund()"), "Done."],
  });
  await ok(tenant.put("/v1/agents/other", { kind: "tools", model: "model" }));
  expect((await tenant.post(`${at(ADA)}/tokens`, { agents: ["none"] })).status).toBe(404);
  const plain = (await signIn(ADA, { agents: ["agent"] })).session("s");
  expect((await plain.post("Hi", { agent: "other" })).status).toBe(403);
  const run = await plain.run();
  const answer = { id: run.waiting_for[0].id, approve: true };
  expect((await plain.resume(run, answer)).status).toBe(403);
  const approver = (await signIn(ADA, { approve: true })).session("s");
  expect((await ok(approver.resume(run, answer))).status).toBe("completed");
});

test("a page on another origin may use the token, through the client", async () => {
  const { tenant } = await setUp();
  const { token } = await new Baton({ url: baton.url, key: tenant.key }).user(ADA).createToken();
  const preflight = await fetch(`${baton.url}/v1/sessions/s`, {
    method: "OPTIONS",
    headers: {
      origin: APP,
      "access-control-request-method": "DELETE",
      "access-control-request-headers": "authorization",
    },
  });
  expect(preflight.headers.get("access-control-allow-origin")).toBe(APP);
  const page = new Baton({ url: baton.url, key: token });
  const events = await Array.fromAsync(page.session("s").stream({ agent: "agent", input: "Hi" }));
  expect(events.at(-1)).toMatchObject({ type: "run.completed", output: "Hello." });
  expect((await page.listSessions()).data).toMatchObject([{ name: "s", user: ADA }]);
});

test("OpenAI's user is passed on, but never into a session that is not theirs", async () => {
  const { tenant, app } = await setUp();
  await app("shared").run();
  const ask = async (user, session?) => {
    const body = { model: "agent", user, messages: [{ role: "user", content: "Hi" }] };
    const named = session && { "x-baton-session": session };
    const { status, headers } = await tenant.post("/v1/chat/completions", body, named);
    if (status !== 200) return status;
    const runs = await ok(tenant.get(`/v1/sessions/${headers.get("x-baton-session")}/runs`));
    return runs.data.at(-1).user;
  };
  expect([await ask(ADA), await ask("a/b"), await ask(ADA, "shared")]).toEqual([ADA, null, null]);
  expect([await ask(ADA, "hers"), await ask("bob", "hers"), await ask("a/b", "hers")]).toEqual([
    ADA,
    409,
    409,
  ]);
});

test("each user has the default rate, unless they have their own", async () => {
  const { tenant, app } = await setUp();
  await ok(tenant.put("/v1/user-limits", { runs_per_minute: 1 }));
  await ok(tenant.put(`${at("vip")}/limits`, { runs_per_minute: null }));
  const twice = async (user) => [
    (await app(`${user}-1`).post("Hi", { user })).status,
    (await app(`${user}-2`).post("Hi", { user })).status,
  ];
  expect([await twice("a"), await twice("b"), await twice("vip"), await twice(undefined)]).toEqual([
    [200, 429],
    [200, 429],
    [200, 200],
    [200, 200],
  ]);
});

test("a user's budget stops their run in the middle, and nobody else's", async () => {
  const script = ({ messages }) =>
    JSON.stringify(messages).includes("Loop") ? python(`print(${messages.length})`) : "Hello.";
  const { tenant, app } = await setUp({ script });
  await app("first").run("Hi", { user: ADA });
  const { tokens } = await eventually(async () => {
    const { spent } = await ok(tenant.get(at(ADA)));
    expect(spent.tokens).toBeGreaterThan(0);
    return spent;
  });
  await ok(tenant.put(`${at(ADA)}/limits`, { tokens_per_month: Math.ceil(2.5 * tokens) }));
  const run = await app("second").run("Loop", { user: ADA });
  expect(run).toMatchObject({ error: { code: "budget_exceeded" }, usage: { model_calls: 2 } });
  expect((await app("third").post("Hi", { user: ADA })).body.error.message).toMatch(/This user's/);
  expect((await app("bobs").run("Hi", { user: "bob" })).status).toBe("completed");
});

test("an export has all of one user, and deleting them ends their tokens and survives a crash", async () => {
  const { opened } = gate();
  const { tenant, signIn, app } = await setUp({
    script: ({ messages }) => (messages.at(-1).content.includes("Hang") ? opened : "Hello."),
  });
  const [ada, bob] = await Promise.all([signIn(ADA), signIn("bob")]);
  const run = await ada.session("a0").run("Ada's words");
  await bob.session("b").run("Bob's words");
  await ok(tenant.put("/v1/examples/hers", { session: "a0", run: run.id }));
  const text = await ok(tenant.get(`${at(ADA)}/export`));
  const lines = text.trim().split("\n").map(JSON.parse);
  expect([...new Set(lines.flatMap(Object.keys))]).toEqual(
    expect.arrayContaining(["user", "session", "run", "event", "example", "end"]),
  );
  expect(text).toContain("Ada's words");
  expect(text).not.toContain("Bob's");

  await Promise.all(
    Array.from({ length: 21 }, (_, n) => app(`a${n + 1}`).start("Hang", { user: ADA })),
  );
  const deleting = tenant.delete(at(ADA)).catch(() => {});
  // With no body, this can only be refused: at first for that, and then for its token.
  while ((await ada.post("/v1/sessions/x/runs")).status !== 401);
  await baton.restart();
  await deleting;
  await eventually(async () => expect((await tenant.get(at(ADA))).status).toBe(404));
  expect((await ok(tenant.get("/v1/sessions"))).data).toMatchObject([{ name: "b" }]);
  expect((await ok(tenant.get("/v1/runs"))).data).toMatchObject([{ user: "bob" }]);
  expect((await ok(tenant.get("/v1/examples"))).data).toEqual([]);
  expect((await tenant.get("/v1/sessions/a0/events")).status).toBe(404);

  const again = await signIn(ADA);
  expect(await again.names()).toEqual([]);
  expect((await ada.session("new").post("Hi")).status).toBe(401);
  await again.session("new").run();
  const stream = eventsOf(await again.session("new").stream("/events"));
  expect((await tenant.delete(at(ADA))).status).toBe(204);
  await Array.fromAsync(stream);
});

test("a request that a user's token began before their deletion does not bring them back", async () => {
  const { tenant } = await setUp();
  const { token } = await ok(tenant.post("/v1/users/ada/tokens"));
  const deleted = gate();
  const file = { type: "file", filename: "a.txt", url: "data:text/plain,a" };
  const messages = [{ id: "m", role: "user", parts: [file] }];
  const replies = Object.entries({
    "sessions/late/runs": { agent: "agent", input: "Hi" },
    "agents/agent/chat": { id: "upload", messages },
  }).map(([route, json]) => {
    async function* body() {
      yield Buffer.from(" ");
      await deleted.opened;
      yield Buffer.from(JSON.stringify(json));
    }
    const headers = { authorization: `Bearer ${token}` };
    const init = { method: "POST", headers, body: ReadableStream.from(body()), duplex: "half" };
    return fetch(new URL(`/v1/${route}`, baton.url), init).then((reply) => reply.json());
  });
  // By the end of a whole run, both have been authenticated, as their message shows.
  await sessionOf(baton, baton.client(token)).run();
  await ok(tenant.delete("/v1/users/ada"));
  deleted.open();
  for (const { error } of await Promise.all(replies)) expect(error.message).toMatch(/under way/);
  expect((await tenant.get("/v1/users/ada")).status).toBe(404);
  expect((await ok(tenant.get("/v1/sessions"))).data).toEqual([]);
});
