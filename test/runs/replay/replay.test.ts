import { expect, onTestFinished, test } from "vitest";
import { jobAgent } from "../../../src/api/grades.ts";
import { Replay } from "../../../src/api/replays.ts";
import { batonAs } from "../../cli/command.ts";
import {
  batonForFile,
  conversationOf,
  eventually,
  gate,
  lastMessage,
  ok,
  python,
  sessionOf,
  setUpAgent,
} from "../../support/agents.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";

const baton = batonForFile();

const READ = { readOnlyHint: true };
const LABEL = { type: "resource", resource: { uri: "file:///label.txt", blob: btoa("fragile") } };
const SAFE = { destructiveHint: false };

/**
 * A shop whose scripted model runs the code that `plays` holds for the agent's instructions, and
 * answers with what that printed. "agent" makes the past runs, and "new" is the candidate.
 */
async function setUp(fields = {}) {
  let stock = 10;
  const tools = [
    { name: "stock", annotations: READ, handler: () => stock },
    { name: "sell", annotations: SAFE, handler: ({ count }) => (stock -= count) },
    { name: "ship", annotations: SAFE, handler: () => "Shipped." },
    { name: "label", annotations: READ, handler: () => ({ content: [LABEL] }) },
    { name: "wipe", annotations: { destructiveHint: true }, handler: () => "Wiped." },
    { name: "broken", annotations: READ, handler: () => Promise.reject(new Error("Out of ink.")) },
  ];
  const plays = { past: "", next: "", more: "", hold: undefined };
  const script = async (request) => {
    const { messages } = request;
    const isNew = messages[0].content.includes("Be new.");
    if (!messages.at(-2)?.content.startsWith("```python") || /\bGo\./.test(lastMessage(request))) {
      return python(isNew ? plays.next : plays.past);
    }
    await plays.hold?.();
    const { more } = plays;
    plays.more = "";
    if (more) return python(more);
    return /<<(.*)>>/s.exec(lastMessage(request))?.[1] ?? "Done.";
  };
  const made = await setUpAgent(baton, { script, servers: { shop: tools }, agent: fields });
  const { tenant, session, mcp } = made;
  const candidate = { kind: "tools", model: "model", instructions: "Be new.", ...fields };
  await ok(tenant.put("/v1/agents/new", candidate));
  const post = (run, more?, headers?) =>
    tenant.post(
      "/v1/replays",
      { session: run.session, run: run.id, agent: "new", ...more },
      headers,
    );
  return {
    ...made,
    plays,
    candidate,
    post,
    past(code, more?) {
      plays.past = code;
      return session.run("Go.", more);
    },
    /** Every replay of these tests is shown to send the server nothing at all. */
    async replay(run, code, more?) {
      plays.next = code;
      const before = mcp.shop.requests.length;
      const report = Replay.parse(await ok(post(run, more)));
      expect(mcp.shop.requests.slice(before)).toEqual([]);
      return report;
    },
  };
}

const say = (value) => `print("<<" + str(${value}) + ">>")`;
const SALE = `a = shop.stock()
shop.sell(count=3, note="x")
b = shop.stock()
try: shop.broken()
except Exception as error: c = "ink" in str(error)
shop.ship()
${say("[a, b, c]")}`;
const sold = (count) => ({ server: "shop", tool: "sell", arguments: { count, note: "x" } });
const SHIPPED = { server: "shop", tool: "ship", arguments: {} };

test("a candidate gets the recorded results in order, and the report says how it differs", async () => {
  const { past, replay, session, tenant, candidate } = await setUp();
  const run = await past(SALE);
  expect(run.output).toBe("[10, 7, True]");
  const events = await session.events();
  const marked = (await session.events("tool.called")).filter(({ read_only }) => read_only);
  expect(marked.map(({ tool }) => tool)).toEqual(["stock", "stock", "broken"]);
  const like = (from, to, more?) => replay(run, SALE.replace(from, to), more);

  const same = await like('count=3, note="x"', 'note="x", count=3.0');
  expect(same).toMatchObject({ verdict: "same", first_difference: null, warnings: [] });
  expect(same.candidate).toMatchObject({ agent: "new", output: run.output });
  expect(same.original).toMatchObject({ id: run.id, usage: run.usage });
  expect(same.candidate.usage.input_tokens).toBeGreaterThan(0);
  expect(await ok(tenant.get(`/v1/replays/${same.id}`))).toEqual(same);

  expect(await like("[a, b, c]", "[b]")).toMatchObject({
    verdict: "other_answer",
    candidate: { output: "[7]" },
  });
  expect(await like("shop.ship()", "")).toMatchObject({
    verdict: "different",
    first_difference: { kind: "change", original: SHIPPED },
    changes: { missing: [SHIPPED], extra: [], not_reached: [] },
  });
  expect(await like("count=3", "count=4")).toMatchObject({
    verdict: "different",
    candidate: { status: "failed", error: { code: "not_recorded" } },
    changes: {
      other_arguments: [{ original: sold(3), candidate: { ...sold(4), error: "not_recorded" } }],
      missing: [],
      not_reached: [SHIPPED],
    },
  });
  expect(await like("shop.ship()", "shop.ship()\nshop.ship()")).toMatchObject({
    verdict: "different",
    changes: { extra: [SHIPPED], missing: [] },
  });
  expect(await replay(run, 'shop.ship()\nshop.sell(count=3, note="x")')).toMatchObject({
    verdict: "different",
    first_difference: { kind: "order" },
  });

  // Python cannot catch the stop, and so go on with a result that nobody gave.
  const otherRead = ["shop.broken()", "shop.broken(page=2)"] as const;
  expect(await like(...otherRead)).toMatchObject({
    verdict: "inconclusive",
    first_difference: { kind: "read", candidate: { tool: "broken", arguments: { page: 2 } } },
    changes: { missing: [], not_reached: [SHIPPED] },
  });
  expect(await like(...otherRead, { keep_going: true })).toMatchObject({
    verdict: "inconclusive",
    candidate: { output: "[10, 7, False]" },
    changes: { missing: [], not_reached: [] },
    warnings: [expect.stringContaining("an error in place of a result")],
  });

  await ok(tenant.put("/v1/agents/new", { ...candidate, instructions: "Be old." }));
  expect(await like("shop.ship()", "")).toMatchObject({ verdict: "same" });
  expect(await like("shop.ship()", "", { agent_version: 1 })).toMatchObject({
    verdict: "different",
    candidate: { agent_version: 1 },
  });
  expect(await session.events()).toEqual(events);
});

test("a read gets the result from its side of a change, or else the verdict is open", async () => {
  const { past, replay } = await setUp();
  const sell = 'shop.sell(count=3, note="x")';
  const both = await past(`shop.stock()\n${sell}\n${say("shop.stock()")}`);
  expect.soft(await replay(both, `${sell}\n${say("shop.stock()")}`)).toMatchObject({
    verdict: "same",
    candidate: { output: "7" },
  });

  const [after, before] = [`${sell}\nleft = shop.stock()`, `left = shop.stock()\n${sell}`];
  for (const [then, now] of [
    [after, before],
    [before, after],
  ]) {
    const run = await past(`${then}\n${say("left")}`);
    expect.soft(await replay(run, `${now}\n${say("left")}`)).toMatchObject({
      verdict: "inconclusive",
      first_difference: { kind: "read", candidate: { tool: "stock" } },
    });
  }
});

test("a call that holds the exact time or a random id is the same call again", async () => {
  const { past, replay } = await setUp();
  const code = `import datetime, uuid
for count in (1, 2):
    shop.sell(count=count, note=f"{datetime.datetime.now()} {uuid.uuid4()}")`;
  for (const more of [{}, { now: "2024-02-29T12:00:00+01:00" }]) {
    expect(await replay(await past(code, more), code)).toMatchObject({ verdict: "same" });
  }
});

test("the files that a run wrote are part of its answer", async () => {
  const { past, replay, session, tenant } = await setUp();
  const write = (text) => `with open("total.txt", "w") as file: file.write("${text}")`;
  const run = await past(`shop.label()\n${write("40")}`);
  expect(await replay(run, write("40"))).toMatchObject({ verdict: "same" });
  for (const code of [write("50"), "1", `${write("40")}\nopen("more.txt", "w").close()`]) {
    expect.soft(await replay(run, code), code).toMatchObject({ verdict: "other_answer" });
  }
  await ok(tenant.put(`${session.path}/files/total.txt`, "50"));
  expect(await replay(run, write("50"))).toMatchObject({
    verdict: "inconclusive",
    first_difference: { kind: "no_result" },
  });
});

test("denials and replies are the recorded ones, and nobody is asked", async () => {
  const { past, replay, session, tenant, candidate } = await setUp({ ask_user: true });
  const code = `reply = ask_user("Which one?")
shop.wipe(what="a")
try: shop.wipe(what="b")
except Exception as error: why = "Keep it" in str(error)
${say("[reply, why]")}`;
  let run = await past(code);
  for (const answer of [
    { reply: "Blue" },
    { approve: true },
    { approve: false, reason: "Keep it" },
  ]) {
    run = await ok(session.resume(run, { id: run.waiting_for[0].id, ...answer }));
  }
  expect(run.output).toBe("['Blue', True]");

  expect((await replay(run, code.replace("Which one?", "which one"))).verdict).toBe("same");
  expect(await replay(run, code.replace("Which one?", "How many?"))).toMatchObject({
    verdict: "inconclusive",
    first_difference: { kind: "question" },
  });
  expect(await replay(run, code.replace('"a"', '"c"'))).toMatchObject({
    verdict: "different",
    candidate: { status: "failed", waiting_for: [] },
  });
  await ok(tenant.put("/v1/agents/new", { ...candidate, allow: ["shop/wipe"] }));
  expect(await replay(run, code)).toMatchObject({
    verdict: "different",
    first_difference: { kind: "approval" },
  });
});

test("it begins with the conversation, variables, files, time and context that the past run had", async () => {
  const { past, replay, post, session, tenant, model } = await setUp();
  const upload = (name, text) => ok(tenant.put(`${session.path}/files/${name}`, text));
  await upload("a.txt", "alpha");
  const told = { user: "ada", timezone: "Asia/Tokyo", context: "Plan: pro" };
  const first =
    "import random, time\ntime.sleep(0.01)\nkept = [shop.stock(), random.random() + time.time()]";
  await past(first, told);
  const code = `import datetime, os
kept.append(open("a.txt").read())
final_answer({"kept": kept, "day": str(datetime.date.today()), "files": os.listdir()})`;
  const output_schema = { type: "object", required: ["kept"] };
  const now = "2020-02-03T20:00:00Z";
  const run = await past(code, { files: ["a.txt"], output_schema, now });
  const asked = model.requests.at(-1);
  expect(run.output).toMatchObject({ kept: [10, expect.any(Number), "alpha"], day: "2020-02-04" });
  await upload("later.txt", "beta");
  await past("kept = None", { context: "Plan: free" });

  const report = await replay(run, code);
  expect(report).toMatchObject({ verdict: "same", candidate: { output: run.output } });
  const replayed = model.requests.at(-1);
  expect(conversationOf(replayed)).toEqual(conversationOf(asked));
  expect(replayed.messages[0].content).toContain("Plan: pro");
  await ok(tenant.delete(`/v1/sessions/${report.id}`));
  expect(await ok(tenant.get(`${session.path}/files/a.txt`))).toBe("alpha");

  await upload("a.txt", "gamma");
  expect(await post(run)).toMatchObject({
    status: 409,
    body: { error: { code: "not_replayable", message: expect.stringContaining('"a.txt"') } },
  });
});

test("a conductor's workers share the recorded results, and send nothing either", async () => {
  const { plays, replay, session, tenant, candidate } = await setUp();
  const down = await startScriptedModel([{ status: 401 }]);
  onTestFinished(down.close);
  for (const [name, agent] of Object.entries({ team: "agent", "new-team": "new" })) {
    const step = { worker: 0, subtask: "Go.", access: "all" };
    const conductor = { kind: "conductor", model: "model", workers: [{ agent }] };
    await ok(tenant.put(`/v1/agents/${name}`, { ...conductor, workflow: [step, step] }));
  }
  plays.past = `shop.sell(count=3, note="x")\n${say("shop.stock()")}`;
  const run = await session.run("Go.", { agent: "team" });
  expect(run.output).toBe("4");

  expect(await replay(run, plays.past, { agent: "new-team" })).toMatchObject({ verdict: "same" });
  expect(await replay(run, 'shop.sell(count=1, note="x")', { agent: "new-team" })).toMatchObject({
    verdict: "different",
    candidate: { error: { code: "not_recorded" } },
    changes: {
      other_arguments: [{ original: sold(3), candidate: sold(1) }],
      not_reached: [sold(3)],
    },
  });
  await ok(tenant.put("/v1/endpoints/down", { base_url: down.url, model: "scripted" }));
  await ok(tenant.put("/v1/agents/new", { ...candidate, model: "down" }));
  expect(await replay(run, "", { agent: "new-team" })).toMatchObject({
    verdict: "inconclusive",
    first_difference: { kind: "interrupted" },
  });
  await ok(tenant.put("/v1/agents/new", candidate));
  const alone = await replay(run, `shop.sell(count=3, note="x")\nshop.stock()\n${plays.past}`);
  expect(alone).toMatchObject({ verdict: "same" });
});

test("native calls, a skill's calls and a larger model's calls are served alike, with their files", async () => {
  const { past, replay, tenant, candidate } = await setUp();
  const code = 'def sale():\n    """Makes the sale."""\n    return shop.sell(count=3, note="x")';
  await ok(tenant.put("/v1/skills/sale", { code }));
  const run = await past(`sale()\nname = shop.label()["file"]\n${say("open(name).read()")}`);
  expect(run.output).toBe("fragile");
  const reading = `sale()\n${say('open(shop.label()["file"]).read()')}`;
  expect((await replay(run, reading)).verdict).toBe("same");

  const stuck = await startScriptedModel([""]);
  const larger = await startScriptedModel([
    { tool_calls: [{ name: "sale", arguments: {} }] },
    { tool_calls: [{ name: "ship", arguments: {} }] },
  ]);
  for (const [name, { url, close }] of Object.entries({ stuck, larger })) {
    onTestFinished(close);
    await ok(tenant.put(`/v1/endpoints/${name}`, { base_url: url, model: "scripted" }));
  }
  const native = { calling: "json", model: "stuck", escalate: { model: "larger" } };
  await ok(tenant.put("/v1/agents/new", { ...candidate, ...native }));
  expect((await replay(run, "")).changes).toMatchObject({ extra: [SHIPPED], not_reached: [] });
});

test("it leaves no trace but its usage, is closed to tokens, and is erased with what it replayed", async () => {
  const { past, replay, post, tenant, model } = await setUp({ memory: true });
  const task = {
    user: "ada",
    setup: SHIPPED,
    grade: { verify: { server: "shop", tool: "stock" } },
  };
  const collector = await serveOnLoopback((_, response) => response.end());
  onTestFinished(collector.close);
  await ok(tenant.put("/v1/tracing", { url: collector.origin }));
  const run = await past('remember("Likes tea")', task);
  const usage = async () => (await ok(tenant.get("/v1/usage"))).data;
  const lists = async () => ({
    runs: (await ok(tenant.get("/v1/runs"))).data.map(({ id }) => id),
    sessions: (await ok(tenant.get("/v1/sessions?user=ada"))).data.map(({ name }) => name),
    notes: (await ok(tenant.get("/v1/users/ada/notes"))).data.map(({ text }) => text),
  });

  const { id, verdict, original, candidate } = await replay(
    run,
    'remember("Likes gin")\nforget("Likes tea")',
  );
  expect(verdict).toBe("same");
  expect([original.trace_id, candidate.trace_id]).toEqual([expect.any(String), undefined]);
  expect(model.requests.at(-1).messages[0].content).not.toContain("Likes tea");
  await eventually(async () =>
    expect(await usage()).toContainEqual(expect.objectContaining({ agent: "new", model_calls: 2 })),
  );
  const judging = { model: "model", run: { session: id, id: candidate.id } };
  await ok(tenant.post("/v1/judgments", judging));
  const judge = expect.objectContaining({ agent: jobAgent("judge") });
  await eventually(async () => expect(await usage()).toContainEqual(judge));
  const { spent } = await ok(tenant.get("/v1/users/ada"));
  expect(spent.tokens).toBe(run.usage.input_tokens + run.usage.output_tokens);
  expect(await lists()).toEqual({ runs: [run.id], sessions: ["main"], notes: ["Likes tea"] });

  const user = baton.client((await ok(tenant.post("/v1/users/ada/tokens", {}))).token);
  expect((await user.post("/v1/replays", { session: "main", run: run.id })).status).toBe(403);
  expect((await user.get(`/v1/sessions/${id}/events`)).status).toBe(404);
  for (const name of [id, "temp:replay:unused"]) {
    expect((await sessionOf(baton, tenant, name).post("Go.")).status).toBe(409);
    expect((await tenant.put(`/v1/sessions/${name}/files/a.txt`, {})).status).toBe(409);
  }
  expect((await post({ session: id, id: run.id })).status).toBe(409);
  expect((await post({ session: "main", id: "run_0" })).status).toBe(404);
  expect((await tenant.get("/v1/replays/main")).status).toBe(404);
  expect(await ok(tenant.get("/v1/users/ada/export"))).toContain("Likes gin");

  await ok(tenant.delete("/v1/sessions/main"));
  expect((await tenant.get(`/v1/sessions/${id}`)).status).toBe(404);
  const second = await replay(await past("1", { user: "ada" }), "1");
  await ok(tenant.delete("/v1/users/ada"));
  expect((await tenant.get(`/v1/sessions/${second.id}`)).status).toBe(404);
});

test("the command reports on the runs that it finds, resumes, and says in its status what it found", async () => {
  const { plays, tenant, model } = await setUp();
  const command = batonAs(baton, tenant);
  for (const count of [1, 2]) {
    plays.past = `shop.sell(count=${count}, note="x")`;
    await sessionOf(baton, tenant, `s${count}`).run("Go.");
  }
  await eventually(async () =>
    expect((await ok(tenant.get("/v1/runs?status=completed"))).data).toHaveLength(2),
  );
  plays.next = plays.past;

  const first = await command(["replay", "new", "--agent", "agent"]);
  expect(first.status, first.stderr).toBe(2);
  expect(first.stdout).toContain('shop/sell {"count":2,"note":"x"}, was {"count":1,"note":"x"}');
  expect(first.stdout).toContain("Tried new, version 1.\n2 runs: 1 same; 1 different.");
  expect(first.stdout).toMatch(/Candidate +[\d,]+ tokens +no price/);
  expect(first.stdout).not.toContain("$0");
  expect((await command(["replay", "new", "--since", "yesterday"])).stderr).toContain("12h or 7d");

  const asked = model.requests.length;
  const [, id] = /--resume (\S+)/.exec(first.stderr);
  const again = await command(["replay", "new", "--session", "s2", "--resume", id, "--json"]);
  expect(again.status, again.stderr).toBe(0);
  expect(again.stdout.trim().split("\n").map(JSON.parse)).toMatchObject([
    { verdict: "same", original: { session: "s2" } },
    { totals: { runs: 1, verdicts: { same: 1 }, finished: { runs: 1 } } },
  ]);
  expect(model.requests).toHaveLength(asked);
});

test("after a crash it goes on with the results that it had not yet used", async () => {
  const { past, plays, post, tenant, mcp } = await setUp();
  const run = await past(SALE);
  const before = mcp.shop.requests.length;
  const [reached, held] = [gate(), gate()];
  plays.next = 'a = shop.stock()\nshop.sell(count=3, note="x")';
  plays.hold = () => {
    reached.open();
    return held.opened;
  };
  const key = { "idempotency-key": "once" };
  const started = await post(run, { background: true }, key);
  expect(started).toMatchObject({ status: 202, body: { verdict: null } });
  await reached.opened;
  plays.hold = undefined;
  plays.more = SALE.split("\n").slice(2).join("\n");
  await baton.restart();

  const report = await ok(post(run, {}, key));
  expect(report).toMatchObject({ id: started.body.id, verdict: "same" });
  expect(await ok(tenant.get(`/v1/replays/${report.id}`))).toEqual(report);
  expect(mcp.shop.requests.slice(before)).toEqual([]);
});
