import { describe, expect, test } from "vitest";
import { looksLikeError } from "../../../src/agent/checks/call-log.ts";
import { batonForFile, lastMessage, python, setUpAgent, takes } from "../../support/agents.ts";

const baton = batonForFile();

const READ_ONLY = { readOnlyHint: true };

function office() {
  let made = 0;
  return [
    {
      name: "find_email_address",
      description: "Finds the email address of a colleague by name.",
      inputSchema: takes({ name: "string" }),
      annotations: READ_ONLY,
      handler: ({ name }) => `${name.toLowerCase()}@corner.shop`,
    },
    {
      name: "search_events",
      description: "Finds events in the calendar.",
      annotations: READ_ONLY,
      handler: () => [{ event_id: "00000417", name: "Review", state: "cancelled" }],
    },
    { name: "send_email", inputSchema: takes({ to: "string" }), handler: () => "Sent." },
    {
      name: "create_event",
      inputSchema: takes({ name: "string" }),
      handler: () => ({ n: ++made }),
    },
    {
      name: "delete_event",
      inputSchema: takes({ event_id: "string" }),
      handler: ({ event_id }) => (event_id === "00000417" ? "Deleted." : "Event not found."),
    },
    { name: "list_rooms" },
    { name: "clear_events", annotations: { idempotentHint: true } },
    {
      name: "add_note",
      inputSchema: takes({ text: "string" }),
      handler: ({ text }) => `Added: ${text}`,
    },
    { name: "next_page", annotations: READ_ONLY, handler: () => ({ page: ++made }) },
    { name: "set_lamp", inputSchema: takes({ on: "boolean" }) },
  ];
}

async function play(task, script, agent?) {
  const { session, model, mcp } = await setUpAgent(baton, {
    servers: { office: office() },
    script,
    agent,
  });
  const run = await session.run(task);
  const sent = mcp.office.calls.map((call) => `${call.name} ${Object.values(call.arguments)}`);
  return { run, sent, session, told: model.requests.slice(1).map(lastMessage) };
}

describe("a made-up value", () => {
  test("is refused with the tool that looks it up, and the real one is sent", async () => {
    const { sent, told, session } = await play("Write to Dmitri.", [
      python('send_email(to="dmitri@example.com")'),
      python('send_email(to="dmitri@example.com")'),
      python('print(find_email_address(name="Dmitri"))'),
      python('send_email(to="dmitri@corner.shop")'),
      "Done.",
    ]);
    expect(sent).toEqual(["find_email_address Dmitri", "send_email dmitri@corner.shop"]);
    expect(told[0]).toMatch(/made up.*find_email_address\(name: str\)/s);
    const refusals = await session.events("tool.rejected");
    expect(refusals.map(({ error }) => error.code)).toEqual(["invented_value", "invented_value"]);
  });

  test.each([
    ["an id", 'delete_event(event_id="12345678")'],
    ["a placeholder", 'delete_event(event_id="event_id")'],
    ["a name turned into an id", 'delete_event(event_id="bob_ray")'],
    ["an address in a variable", 'to = "bob@corner.shop"\nsend_email(to=to)'],
  ])("%s is not sent", async (_, code) => {
    expect((await play("Do it for Bob Ray.", [python(code), "No."])).sent).toEqual([]);
  });

  test.each([
    ["in the task", "Write to Bob@Corner.shop.", 'send_email(to="bob@corner.shop")'],
    ["in the task without its zeros", "Drop event 417.", 'delete_event(event_id="00000417")'],
    ["from a result", "Drop it.", 'delete_event(event_id=search_events()[0]["event_id"])'],
    ["in a result that was not printed", "Drop it.", 'search_events()\ndelete_event("00000417")'],
    ["only read with", "Find it.", 'find_email_address(name="x@example.com")'],
  ])("a value that is %s is sent", async (_, task, code) => {
    const { session } = await play(task, [python(code), "Done."]);
    expect(await session.events("tool.rejected")).toEqual([]);
    expect((await session.events("cell.finished"))[0].failed).toBe(false);
  });

  test("is sent to a tool that only reads, and blamed if nothing is found", async () => {
    const inbox = { name: "search_inbox", annotations: READ_ONLY, handler: () => [] };
    const { session, model, mcp } = await setUpAgent(baton, {
      servers: { office: [...office(), inbox] },
      script: [python('print(search_inbox(sender="bob@mail.com"))'), "None."],
    });
    await session.run("Find Bob's mail.");
    expect(mcp.office.calls).toHaveLength(1);
    expect(lastMessage(model.requests[1])).toMatch(/\[\].*made up.*find_email_address\(name/s);
  });

  test("that is left as an unset variable gets the tool that looks it up", async () => {
    const { told } = await play("Drop the review.", [python("delete_event(event_id)"), "No."]);
    expect(told[0]).toMatch(/NameError.*Look it up.*search_events\(.*The task: Drop the review/s);
  });

  test("is sent once the user has agreed to it", async () => {
    const cell = python('send_email(to="bob@corner.shop")');
    const { session, mcp } = await setUpAgent(baton, {
      servers: { office: office() },
      script: [cell, "Is it bob@corner.shop?", cell, "Done."],
    });
    await session.run("Write to Bob.");
    expect(mcp.office.calls).toEqual([]);
    await session.run("Yes.");
    expect(mcp.office.calls).toHaveLength(1);
  });
});

test.each([
  [{ description: "As YYYY-MM-DD." }, false],
  [{ format: "date" }, false],
  [{ description: "YYYY-MM-DD, today or tomorrow." }, true],
  [{ description: "When to come." }, true],
])("whether a day in words is sent for the parameter %o is %s", async (schema, isSent) => {
  const inputSchema = { type: "object", properties: { day: { type: "string", ...schema } } };
  const { session, model, mcp } = await setUpAgent(baton, {
    servers: { couriers: [{ name: "book", inputSchema }] },
    script: [python('book(day="Tomorrow")'), "No."],
  });
  await session.run("Come tomorrow.", { now: "2026-03-10T09:00:00Z" });
  expect(mcp.couriers.calls).toHaveLength(Number(isSent));
  expect(lastMessage(model.requests[1]).includes("Today is Tuesday, 2026-03-10")).toBe(!isSent);
});

describe("a call that has taken effect", () => {
  const create = (name) => `print(create_event(name="${name}"))`;

  test("is not sent again when its failed cell is mended", async () => {
    const { sent, told } = await play("Make three events.", [
      python(`${create("a")}\n${create("b")}\ncreate_event(title="c")`),
      python(`${create("a")}\n${create("b")}\noops`),
      python(`${create("a")}\n${create("b")}\n${create("c")}`),
      "Done.",
    ]);
    expect(sent).toEqual(["create_event a", "create_event b", "create_event c"]);
    expect(told[2]).toMatch(/\{'n': 1\}\n\{'n': 2\}\n\{'n': 3\}.*not made again/s);
  });

  test("is made once by a cell that is repeated for ever, and the run ends as stuck", async () => {
    const { run, sent, told } = await play("Make an event.", [python(create("a"))]);
    expect(sent).toEqual(["create_event a"]);
    expect(told[1]).toContain("not made again");
    expect(run).toMatchObject({ error: { code: "stuck" }, usage: { model_calls: 4 } });
  });

  test("is not sent again by a cell that copies some lines of the last", async () => {
    const { sent } = await play("Make two events.", [
      python(`${create("a")}\n${create("b")}`),
      python(create("a")),
      "Done.",
    ]);
    expect(sent).toEqual(["create_event a", "create_event b"]);
  });

  test("is made once by native calls that are repeated", async () => {
    const reply = { tool_calls: [{ name: "office__create_event", arguments: { name: "a" } }] };
    const { run, sent } = await play("Make an event.", [reply], { calling: "json" });
    expect(sent).toEqual(["create_event a"]);
    expect(run.error.code).toBe("stuck");
  });

  test.each([
    ["twice in one cell", [`${create("a")}\n${create("a")}`], 2],
    ["twice in the next cell", [create("a"), `${create("a")}\n${create("a")}`], 2],
    ["after another change", ["set_lamp(True)", "set_lamp(False)", "set_lamp(True)"], 3],
    [
      "after a change in its own cell",
      ["set_lamp(True)\nset_lamp(False)", "x = set_lamp(True)"],
      3,
    ],
    ["after a change in the next", ["set_lamp(True)", "set_lamp(False)\nset_lamp(True)"], 3],
    ["after an idempotent change", [create("a"), "clear_events()", create("a")], 3],
    ["if it reads what has changed", ["list_rooms()\noops", `${create("a")}\nlist_rooms()`], 3],
    ["if it polls", Array(3).fill("import time\ntime.sleep(0.001)\nlist_rooms()"), 3],
    ["if it only reads", ["search_events()", "search_events()"], 2],
  ])("is sent again %s", async (_, cells, count) => {
    expect((await play("Go.", [...cells.map(python), "Done."])).sent).toHaveLength(count);
  });

  test.each([
    ["an error in words", [`${create("a")}\n${create("b")}\ndelete_event("9")`]],
    ["a failure and a lookup", [`${create("a")}\n${create("b")}\noops`, "list_rooms()"]],
  ])("is not sent again after %s", async (_, cells) => {
    const mended = `${create("a")}\n${create("b")}\n${create("c")}`;
    const { sent } = await play("Go.", [...[...cells, mended].map(python), "Done."]);
    expect(sent.filter((call) => call.startsWith("create"))).toHaveLength(3);
  });

  test("is not sent again when native calls are mended", async () => {
    const reply = (...all) => ({
      tool_calls: all.map((values) => ({ name: "office__create_event", arguments: values })),
    });
    const [a, b] = [{ name: "a" }, { name: "b" }];
    const script = [reply(a, b, {}), reply(a, b, { name: "c" }), "Done."];
    expect((await play("Go.", script, { calling: "json" })).sent).toHaveLength(3);
  });

  test("is no failure for repeating the words of its own arguments", async () => {
    const cell = python('print(add_note("Login failed"))');
    const { sent, told } = await play("Go.", [cell, cell, "Done."]);
    expect(told[0]).not.toContain("FAILED");
    expect(sent).toHaveLength(1);
  });

  test("is not sent again after a wait in the mended cell", async () => {
    const { session, mcp } = await setUpAgent(baton, {
      servers: { office: office() },
      agent: { approve: ["office/set_lamp"] },
      script: [
        python(`${create("a")}\noops`),
        python(`${create("a")}\nset_lamp(True)\n${create("a")}`),
        "Done.",
      ],
    });
    const run = await session.run();
    await baton.restart();
    await session.resume(run, { id: run.waiting_for[0].id, approve: true });
    await session.reaches(run, "completed");
    const names = mcp.office.calls.map(({ name }) => name);
    expect(names).toEqual(["create_event", "set_lamp", "create_event"]);
  });
});

describe("an answer", () => {
  test.each([
    ["no call", [], "I have cancelled the review."],
    ["no call to store it", [], "I have stored that in memory."],
    ["no call, in the passive", [], "The review has been deleted."],
    ["a call that only read", ["search_events()"], "I cancelled it."],
    ["a call that made something", ['create_event(name="Cancelled")'], "It was cancelled."],
    ["a call that failed in words", ['delete_event(event_id="9")'], "I've cancelled it."],
  ])("that claims an action after %s is sent back, once", async (_, cells, claim) => {
    const { run, told, session } = await play("Cancel the review.", [...cells.map(python), claim]);
    expect(told.at(-1)).toContain("no tool call has done that");
    expect(run).toMatchObject({ output: claim, usage: { model_calls: cells.length + 2 } });
    const events = await session.events("prompt.extended");
    expect(events.at(-1).objection).toContain(claim);
  });

  test.each([
    ["Cancel event 417.", ['delete_event(event_id="00000417")'], "I have cancelled it."],
    ["Cancel the review.", ["search_events()"], "It was cancelled last week."],
    ["Cancel the review.", [], "I have not cancelled it."],
    ["Did you cancel it?", [], "Yes, I cancelled it."],
    ["Tell me about Rome.", [], "Its republic was created in 509 BC."],
  ])("to %j after %j stands: %s", async (task, cells, answer) => {
    const { run } = await play(task, [...cells.map(python), answer]);
    expect(run).toMatchObject({ output: answer, usage: { model_calls: cells.length + 1 } });
  });

  test("that was written before a call failed in words is sent back", async () => {
    const { run, told } = await play("Drop event 9.", [
      python('delete_event(event_id="9")\nfinal_answer("ok")'),
      "There is no such event.",
    ]);
    expect(told[0]).toMatch(/FAILED.*Event not found/);
    expect(run.output).toBe("There is no such event.");
  });

  test("that only announces a step is sent back", async () => {
    const script = ["Let me use the calendar.", python("search_events()"), "One event."];
    expect((await play("What is on?", script)).run.output).toBe("One event.");
  });

  test("that announces a step stands after a call that may have changed something", async () => {
    const script = [python('create_event(name="a")'), "I need to get its link."];
    expect((await play("Make an event.", script)).run.usage.model_calls).toBe(2);
  });

  test("may speak of what an earlier run did", async () => {
    const { session } = await play("Write to a@b.io.", [
      python('send_email("a@b.io")'),
      "I sent it.",
    ]);
    expect((await session.run("Thanks!")).usage.model_calls).toBe(1);
  });

  test("that passes the error on stands", async () => {
    const { run } = await play("Drop event 9.", [python('final_answer(delete_event("9"))')]);
    expect(run).toMatchObject({ output: "Event not found.", usage: { model_calls: 1 } });
  });
});

describe("results", () => {
  test("are shown if the cell printed nothing or failed, and a long one by its shape", async () => {
    const rows = Array.from({ length: 500 }, (_, id) => ({ id, tags: ["a", "b"] }));
    const { session, model } = await setUpAgent(baton, {
      servers: { db: [{ name: "rows", annotations: READ_ONLY, handler: () => ({ rows }) }] },
      script: [python("x = rows()"), python("rows()[0]"), python("print(len(rows()))"), "Done."],
    });
    await session.run();
    const shape =
      'rows returned {"rows": [{"id": 0, "tags": ["a", ... (list of 2)]}, ... (list of 500)]}';
    const [silent, failed, printed] = model.requests.slice(1).map(lastMessage);
    expect(silent).toBe(`Output:\n${shape}`);
    expect(failed).toContain(shape);
    expect(printed.trim()).toBe("Output:\n1");
  });

  test("that are errors in ordinary text get a warning, whatever the cell printed", async () => {
    const { told } = await play("Drop 9.", [python('delete_event("9")\nprint("gone")'), "No."]);
    expect(told[0]).toMatch(/gone\n+Warning: delete_event .*FAILED.*Event not found/);
  });

  test.each([
    ["Error: no such file", true],
    [`Error executing tool: ${"x".repeat(400)}`, true],
    ["McpError: 500", true],
    ["Failed to fetch the page", true],
    ["Email ID not provided.", true],
    [{ error: "rate limit" }, true],
    [{ code: 4, success: false }, true],
    [{ error: null, rows: [] }, false],
    [{ errors: [], ok: true }, false],
    [[{ status: "failed" }], false],
    ["Email sent successfully.", false],
    ["Error codes are listed below.", false],
    [`${"A long page. ".repeat(20)} The file was not found.`, false],
  ])("%j looks like an error: %s", (value, expected) => {
    expect(looksLikeError(JSON.stringify(value))).toBe(expected);
  });
});

describe("a run", () => {
  test("that only fails ends early, with what the model was last told", async () => {
    const { run } = await play("Go.", (_, at) => python(`missing_${at}`));
    expect(run).toMatchObject({ error: { code: "stuck" }, usage: { model_calls: 6 } });
    expect(run.error.message).toContain("missing_5");
  });

  test.each([
    ["with new results", Array(5).fill("page = next_page()")],
    ["between other steps", [1, 2, 3, 4, 5].flatMap((n) => [`add_note("${n}")`, "clear_events()"])],
  ])("may take one step again and again %s", async (_, cells) => {
    expect((await play("Go.", [...cells.map(python), "Done."])).run.output).toBe("Done.");
  });

  test("may poll with the same cell for as long as it sleeps", async () => {
    const poll = python("import time\ntime.sleep(0.001)\nprint(search_events())");
    const { run, sent } = await play("Wait.", [...Array(6).fill(poll), "Done."]);
    expect(run.output).toBe("Done.");
    expect(sent).toHaveLength(6);
  });

  test("at prompt version 1 is not checked", async () => {
    const cell = python('office.send_email(to="a@example.com")');
    const script = [cell, cell, "I have deleted it."];
    const { run, sent } = await play("Delete it.", script, { prompt_version: 1 });
    expect(sent).toHaveLength(2);
    expect(run.usage.model_calls).toBe(3);
  });
});
