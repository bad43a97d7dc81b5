import { expect, onTestFinished, test } from "vitest";
import {
  batonForFile,
  lastMessage,
  ok,
  python,
  runsItsInput,
  sessionOf,
  takes,
} from "../../support/agents.ts";
import { startScriptedEmbeddings } from "../../support/scripted-embeddings.ts";
import { CLEAR, giving, office } from "./office.ts";

const baton = batonForFile();
const TASK = "Please delete the emails from Ada in my inbox";
const FILLER = Object.fromEntries(["rate", "tide", "score"].map((name) => [name, giving(name, 1)]));

test("a close skill is shown with its nearest use in the tools' place, and does the job in one cell", async () => {
  const script = [python('print(clear_inbox(sender="ada"))'), "I deleted them."];
  const { session, model, deleted, prompt } = await office(baton, script);
  expect((await session.run(TASK)).output).toBe("I deleted them.");
  expect(deleted()).toEqual(["m101", "m102", "m103"]);
  expect(prompt(0)).toContain("clear_inbox(sender: str, most: int = 10)");
  expect(prompt(0)).toContain("Delete the emails from Noor");
  expect(prompt(0)).not.toMatch(/omar77|search_mail/);
  expect(lastMessage(model.requests[1])).toBe("Output:\nDeleted 3.\n");
  const events = (await session.events()).filter(({ type }) => type.startsWith("skill"));
  expect(events).toMatchObject([
    { type: "skills.offered", skills: ["clear_inbox"], examples: [] },
    { type: "skill.called", name: "clear_inbox", preview: '{"sender":"ada"}' },
    { type: "skill.returned", failed: false, preview: '"Deleted 3."' },
  ]);
});

test("with no skill near, the prompt is the same as with none, and a search finds them", async () => {
  const { session, tenant, save, prompt } = await office(baton, runsItsInput, { skills: {} });
  await sessionOf(baton, tenant, "before").run("print(6 * 7)");
  for (const [name, code] of Object.entries({ ...FILLER, clear_inbox: CLEAR }))
    await save(name, code);
  await session.run("print(6 * 7)");
  expect(prompt(2)).toBe(prompt(0));
  await session.run('search_tools("delete emails from a sender"); final_answer(1)');
  expect((await session.outputs())[1]).toContain("clear_inbox(sender: str");
});

test("vectors help to choose among skills, and each text is embedded once", async () => {
  const embeddings = await startScriptedEmbeddings();
  onTestFinished(embeddings.close);
  const skills = { ...FILLER, rain: giving("rain", 1) };
  const { tenant, session } = await office(baton, ["Yes."], { skills });
  await ok(tenant.put("/v1/endpoints/vectors", { base_url: embeddings.url, model: "scripted" }));
  await ok(tenant.put("/v1/search", { embeddings: "vectors" }));
  await session.run("Umbrella today?");
  await session.run("Umbrella tomorrow?");
  expect((await session.events("skills.offered")).map((event) => event.skills)).toEqual([
    ["rain"],
    ["rain"],
  ]);
  const texts = embeddings.requests.flatMap(({ input }) => input);
  expect(texts.filter((text) => text.includes("Gives the rain"))).toHaveLength(1);
});

test("a skill reaches only its agents, those with its servers, and its tenant", async () => {
  const { tenant, save, addAgent } = await office(baton, runsItsInput, { skills: {} });
  await addAgent("trial");
  await addAgent("bare", { servers: [] });
  await save("secret", giving("secret", 7), ["trial"]);
  await save("clear_inbox", CLEAR);
  const output = async (agent, code) =>
    (await sessionOf(baton, tenant, crypto.randomUUID()).run(code, { agent })).output;
  expect(await output("trial", "print(secret())")).toBe("Output: 7");
  expect(await output("agent", "print(secret())")).toContain("NameError");
  expect(await output("bare", 'print(clear_inbox("ada"))')).toContain("NameError");
  const forged = 'from _baton.skills import Skill\nprint(Skill("secret")())';
  expect(await output("agent", forged)).toContain("There is no function");
  expect((await (await baton.createTenant()).get("/v1/skills/secret")).status).toBe(404);
});

test("await is optional, variables cannot reach inside, and the clock is the run's", async () => {
  const skills = {
    later: 'async def later(n):\n    """Doubles."""\n    await asyncio.sleep(1)\n    return 2 * n',
    today:
      'def today():\n    """Tells the time."""\n    from datetime import datetime\n    return str(datetime.now())[:13]',
    size: giving("size", 'len(search_mail(sender="ada"))'),
  };
  const { session } = await office(baton, runsItsInput, { skills });
  const code = `len = search_mail = None
print(later(1), await later(2), await asyncio.gather(later(3), size()), await size(), today())`;
  const { output } = await session.run(code, { now: "2023-11-30T01:00:00+09:00" });
  expect(output).toBe("Output: 2 4 [6, 3] 3 2023-11-30 01");
});

test("a session's variables neither keep nor hide an old version", async () => {
  const { session, save, tenant } = await office(baton, runsItsInput, { skills: {} });
  await session.run("rate = 5");
  await save("rate", giving("rate", "lambda: 1"));
  const first = await session.run("alias = rate\ninner = rate()\ndef mine(): return rate()()");
  expect(first.output).toMatch(/now called rate_value.*Not kept for later cells: inner/s);
  await save("rate", giving("rate", "lambda: 2"));
  expect((await session.run("print(alias()(), mine())")).output).toBe("Output: 2 2");
  await session.run("def rate(): return lambda: 9");
  expect((await session.run("print(mine(), rate_value)")).output).toBe("Output: 2 5");
  await ok(tenant.delete("/v1/skills/rate"));
  expect((await session.run("alias()")).output).toContain("There is no function");
});

test.each(["code", "json"])(
  "with calling %s, its calls wait for approval, and the run keeps its code through an edit and a crash",
  async (calling) => {
    const call = (name, values) =>
      calling === "code"
        ? python(`print(${name}(**${JSON.stringify(values)}))`)
        : { tool_calls: [{ name, arguments: values }] };
    const script = [call("clear_inbox", { sender: "ada", most: 1 }), call("rate", {}), "Done."];
    const agent = { calling, approve: ["email/delete_mail"] };
    const skills = { clear_inbox: CLEAR, rate: giving("rate", 1) };
    const { session, save, deleted, model } = await office(baton, script, { agent, skills });
    const run = await session.run(TASK);
    expect([run.status, deleted()]).toEqual(["waiting", []]);
    await save("clear_inbox", giving("clear_inbox", 0, "sender, most"));
    await save("rate", giving("rate", 2));
    await baton.restart();
    await ok(session.resume(run, { id: run.waiting_for[0].id, approve: true }));
    await session.reaches(run, "completed");
    expect(deleted()).toEqual(["m101"]);
    expect(
      model.requests.slice(1).map((request) => lastMessage(request).trim().split("\n").at(-1)),
    ).toEqual(["Deleted 1.", "1"]);
    if (calling === "code") return;
    expect(model.requests[0].tools.at(-1).function).toMatchObject({
      name: "clear_inbox",
      parameters: { properties: { most: { type: "integer" } }, required: ["sender"] },
    });
  },
);

test("an error names its line and the calls that took effect, which a second try does not repeat", async () => {
  const code = 'def tidy(n):\n    """Tidies."""\n    delete_mail(mail_id="m101")\n    return 1 / n';
  const script = [python("print(tidy(0))"), python("print(tidy(1))"), "Done."];
  const { session, deleted } = await office(baton, script, { skills: { tidy: code } });
  await session.run("Tidy up.");
  const [failed, mended] = await session.outputs();
  expect(failed).toMatch(
    /^ZeroDivisionError.*line 4 of the skill tidy: return 1 \/ n.*delete_mail.*m101/s,
  );
  expect([mended, deleted()]).toEqual(["1.0\n", ["m101"]]);
});

test("a repeated call gets the earlier result, although it would find other things to change", async () => {
  const cell = python('clear_inbox(sender="ada", most=1);');
  const { session, deleted, model } = await office(baton, [cell, cell, "Done."]);
  await session.run(TASK);
  expect(deleted()).toEqual(["m101"]);
  expect(lastMessage(model.requests[2])).toContain("already made that call to clear_inbox");
});

test.each(["code", "json"])(
  "with calling %s, a skill that failed halfway goes on from its last change, also after a restart",
  async (calling) => {
    const code = `def drop(sender: str):
    """Deletes one email, and tells its sender."""
    first = email.search_mail(sender=sender)[0]["id"]
    delete_mail(mail_id=first)
    post.tell(text=first)
    return f"Deleted {first}, which leaves {len(email.search_mail(sender=sender))}."`;
    const call =
      calling === "code"
        ? python('print(drop(sender="ada"))')
        : { tool_calls: [{ name: "drop", arguments: { sender: "ada" } }] };
    const tell = { name: "tell", inputSchema: takes({ text: "string" }), handler: () => "told" };
    const { session, deleted, mcp } = await office(baton, [call, call, "Done."], {
      agent: { calling, approve: ["post/tell"] },
      skills: { drop: code },
      servers: { post: [tell] },
    });
    const answer = (run, approve) =>
      ok(session.resume(run, { id: run.waiting_for[0].id, approve }));
    const again = await answer(await session.run("Drop Ada's first email."), false);
    await baton.restart();
    expect((await answer(again, true)).output).toBe("Done.");
    expect(deleted()).toEqual(["m101"]);
    expect(mcp.post.calls.map((call) => call.arguments)).toEqual([{ text: "m101" }]);
    expect((await session.outputs())[1]).toContain("Deleted m101, which leaves 2.");
  },
);

test("a value from a use is an invention, and a claim needs a call or a skill's word", async () => {
  const task = "Get rid of the last 2 messages that Omar sent, delete them";
  const script = [
    "I deleted them.",
    python('print(clear_inbox(sender="omar77@acme.test", most=2))'),
    "Which address?",
  ];
  const { session, mcp, prompt } = await office(baton, script);
  await session.run(task);
  expect(prompt(0)).toContain("omar77@acme.test");
  expect(prompt(1)).toContain("no tool call has done that");
  expect((await session.outputs())[0]).toContain("you made up sender");
  expect(mcp.email.calls).toEqual([]);
});

test("after a skill that only read, an answer that nothing needed doing stands", async () => {
  const answer = "I could not find any. They were deleted already.";
  const script = [python('print(clear_inbox(sender="bo"))'), answer];
  const agent = { escalate: { model: "model" } };
  const { session, model } = await office(baton, script, { agent });
  expect((await session.run("Delete the emails from Bo in my inbox")).output).toBe(answer);
  expect(model.requests.map(lastMessage).slice(1)).toEqual([
    "Output:\nThey were deleted already.\n",
  ]);
});

test("a skill may be called more often than the host is told", async () => {
  const skills = { twice: giving("twice", "2 * n", "n") };
  const { session } = await office(baton, runsItsInput, { skills });
  const code = "print(sum(map(twice, range(2000))), len(twice('x' * 10**5)))";
  expect((await session.run(code)).output).toBe("Output: 3998000 200000");
});

test("what cannot work is refused when it is saved, with the cause", async () => {
  const { tenant } = await office(baton, [], { skills: {} });
  const body = (text) => `def f(a):\n    """Does."""\n    ${text}`;
  for (const [code, cause, name = "f", agents] of [
    ["def f(:", /syntax error.*line 1/],
    [body("break"), /syntax error.*line 3/],
    [giving("g", 1), /no function named f/],
    [`import re\n${body("pass")}`, /line 1 is outside the function/],
    ["def f():\n    return 1", /needs a docstring/],
    [giving("f", 1, "*values"), /by name/],
    [body("yield 1"), /Return a list/],
    [body("import requests"), /no module requests/],
    [body("return timedelta(1)"), /timedelta is not defined/],
    [body("email_server.burn()"), /has no tool burn/],
    ['def f(a):\n    """Does.\n    Task: Do it\n    f(b=1)\n    """', /the use `Task: Do it`/],
    [giving("delete_mail", 1), /a tool of the server/, "delete_mail"],
    [giving("print", 1), /Python has the name/, "print"],
    [giving("escalate", 1), /Baton has a function/, "escalate"],
    [body("pass"), /no agent named "nobody"/, "f", ["nobody"]],
  ]) {
    const { status, body } = await tenant.put(`/v1/skills/${name}`, { code, agents });
    expect([status < 500, body.error?.message]).toEqual([true, expect.stringMatching(cause)]);
  }
  expect((await ok(tenant.get("/v1/skills"))).data).toEqual([]);
});

test("a skill is read alike with a BOM and CRLF, and a use may hold an escape", async () => {
  const { save, tenant } = await office(baton, [], { skills: { rate: giving("rate", 1) } });
  const { code: _, ...clean } = await save("clear_inbox", CLEAR);
  expect(clean).toMatchObject({ description: "Deletes a sender's emails.", servers: ["email"] });
  expect(await save("clear_inbox", `\uFEFF${CLEAR.replaceAll("\n", "\r\n")}`)).toMatchObject(clean);
  const say =
    'def say(text: List[str]):\n    """Says.\n    Task: Say a\\nb\n    print(say("a\\nb"))\n    """';
  expect((await save("say", say)).uses).toEqual([{ task: "Say a\\nb", call: 'say("a\\nb")' }]);
  expect(await ok(tenant.get("/v1/skills?limit=1&after=clear_inbox"))).toMatchObject({
    data: [{ name: "rate" }],
    next: "rate",
  });
});

const EXAMPLE = {
  agent: "agent",
  input: "Delete the first email from Noor",
  cells: ['print(search_mail(sender="noor"))', 'print(email_server.delete_mail(mail_id="m777"))'],
  outputs: ["[{'id': 'm777'}]", "ok"],
  answer: "It is gone.",
};
const LIKE_IT = "Delete the first email from Ada";

test("a near example is shown as earlier turns, to its agent alone, and its values are not seen ones", async () => {
  const script = [python('delete_mail(mail_id="m777")'), "Sorry."];
  const { tenant, session, model, deleted, addAgent, prompt } = await office(baton, script, {
    skills: {},
  });
  await ok(tenant.put("/v1/examples/first", EXAMPLE));
  await session.run(LIKE_IT);
  expect(model.requests[0].messages.slice(-7).map(({ content }) => content)).toEqual([
    EXAMPLE.input,
    ...EXAMPLE.cells.flatMap((cell, at) => [python(cell), `Output:\n${EXAMPLE.outputs[at]}`]),
    ...[EXAMPLE.answer, LIKE_IT],
  ]);
  expect([(await session.outputs())[0], deleted()]).toEqual([
    expect.stringContaining("you made up"),
    [],
  ]);
  await sessionOf(baton, tenant, "far").run("What is the tide in Brest?");
  expect(prompt()).not.toContain("Noor");
  await addAgent("other");
  await sessionOf(baton, tenant, "other").run(LIKE_IT, { agent: "other" });
  expect(prompt()).not.toContain("Noor");
  await ok(tenant.delete("/v1/examples/first"));
  await session.run(LIKE_IT);
  expect(prompt()).not.toContain("Noor");
});

test("an agent without Python is shown an example as native calls, if it is only calls", async () => {
  const agent = { calling: "json" };
  const { tenant, session, model } = await office(baton, ["No."], { agent, skills: {} });
  await ok(tenant.put("/v1/examples/first", EXAMPLE));
  await session.run(LIKE_IT);
  expect(model.requests[0].messages.slice(2, 4)).toMatchObject([
    { tool_calls: [{ function: { name: "email_server__search_mail" } }] },
    { role: "tool", content: EXAMPLE.outputs[0] },
  ]);
  const { body } = await tenant.put("/v1/examples/loop", { ...EXAMPLE, cells: ["x = 1"] });
  expect(body.error.message).toContain("runs no Python");
});

test.each(["code", "json"])(
  "an example from a run with calling %s has its successful steps, and reaches only its user",
  async (calling) => {
    const call = (sender) =>
      calling === "code"
        ? python(`print(email_server.search_mail(${sender ? `sender="${sender}"` : ""}))`)
        : { tool_calls: [{ name: "email_server__search_mail", arguments: { sender } }] };
    const script = [call(undefined), call("bo"), "None from Bo."];
    const { tenant, session, prompt } = await office(baton, script, {
      agent: { calling },
      skills: {},
    });
    const run = await session.run("Is there any mail from Bo?", { user: "ada" });
    expect(
      await ok(tenant.put("/v1/examples/mail", { session: "main", run: run.id })),
    ).toMatchObject({
      ...{ agent: "agent", user: "ada", input: run.input, answer: "None from Bo." },
      cells: ['print(email_server.search_mail(sender="bo"))'],
    });
    for (const user of ["ada", "eve", undefined]) {
      await sessionOf(baton, tenant, `of-${user}`).run("Is there any mail from Cy?", { user });
      expect(prompt().includes("None from Bo")).toBe(user === "ada");
    }
  },
);

test("the nearest example is found among more than are compared", async () => {
  const { tenant, session } = await office(baton, ["No."], { skills: {} });
  const put = (name, input) => ok(tenant.put(`/v1/examples/${name}`, { ...EXAMPLE, input }));
  await Promise.all(Array.from({ length: 70 }, (_, at) => put(`e${at}`, `Delete report ${at}`)));
  await put("first", EXAMPLE.input);
  await session.run(LIKE_IT);
  expect(await session.events("skills.offered")).toMatchObject([{ examples: ["first"] }]);
});
