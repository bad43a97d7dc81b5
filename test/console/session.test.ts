// @module-tag slow
import { expect, test } from "vitest";
import {
  batonForFile,
  eventually,
  gate,
  ok,
  python,
  runsItsInput,
  sessionOf,
  setUpAgent,
  takes,
} from "../support/agents.ts";
import { answerable, consoleOf, inBrowser, overflowOf, PHONE, shows, tabTo } from "./browser.ts";

const SHOP = [
  { name: "stock", description: "Counts the stock.", handler: () => ({ tins: 12 }) },
  { name: "refund", description: "Refunds an order.", inputSchema: takes({ order: "string" }) },
];

const HOSTILE = `<img src=x onerror=alert(1)><script>alert(2)</script></pre><style>*{display:none}</style>`;

inBrowser("a session", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);
  const watch = (tenant, options?) => open({ key: tenant.key, session: "main" }, options);

  test("by keyboard: a task shows its loads, code, calls, variables and context", async () => {
    const { tenant } = await setUpAgent(baton, {
      servers: { shop: SHOP },
      script: [
        python('load_tools("shop", ["stock"])'),
        python('left = shop.stock()["tins"]\nif left: print(left, "tins")'),
        { content: "We have **12**.", usage: { prompt_tokens: 777, completion_tokens: 5 } },
      ],
    });
    const page = await open({ key: tenant.key });
    await tabTo(page, page.getByLabel("Message"));
    await page.keyboard.type("How many tins?\n");
    await shows(page.region("Answer").locator("strong"), "12");
    expect(page.url()).toContain("#/sessions/how-many-tins-");
    await shows(page.region("Cell of turn 1"), /Loaded\s+shop\s+stock/);
    const cell = page.region("Cell of turn 2");
    await shows(cell.locator(".tok-keyword"), "if");
    await shows(cell.locator(".printed"), "12 tins");
    await tabTo(page, cell.locator("summary"));
    await page.keyboard.press("Enter");
    await shows(cell, /Result\s+{\s+"tins": 12\s+}/);
    await shows(page.region("Variables"), /left int\s+12/);

    const size = await ok(tenant.get("/v1/tools/size?agent=agent"));
    const estimate = 777 + Math.round(size.estimated_tokens / 2);
    await shows(
      page.region("Context per turn"),
      new RegExp(`777\\s+With every tool, estimated\\s+≈ ${estimate}\\s`),
    );
    expect(await page.locator(".plot rect.measured").count()).toBe(3);
  });

  test("live text grows, a later attempt replaces it, and the run can be cancelled", async () => {
    const [watching, cut] = [gate(), gate()];
    const { tenant, session } = await setUpAgent(baton, {
      script: async (_, at, response) => {
        await watching.opened;
        response.writeHead(200, { "content-type": "text/event-stream" });
        for (const content of at === 0 ? ["A first ", "try"] : ["A second try"]) {
          response.write(`data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`);
        }
        if (at === 0) await cut.opened.then(() => response.destroy());
      },
    });
    const run = await session.start();
    const page = await watch(tenant);
    await page.button("Cancel run").waitFor();
    watching.open();
    await shows(page.locator(".reply"), /^A first try$/);
    cut.open();
    await shows(page.locator(".reply"), /^A second try$/);
    await page.button("Cancel run").click();
    await shows(page.getByRole("status"), "Cancelled");
    await session.reaches(run, "cancelled");
  });

  test("on a phone: one call is approved, and one denied with a reason", async () => {
    const { tenant, session, mcp } = await setUpAgent(baton, {
      servers: { shop: SHOP },
      agent: { approve: ["shop/refund"] },
      script: runsItsInput,
    });
    await session.run('shop.refund(order="A\\u202e1")\nshop.refund(order="B2")');
    const page = await watch(tenant, PHONE);
    await shows(page.region("Approve this call"), '"order": "A\\u202e1"');
    expect(await overflowOf(page)).toBe(0);
    await page.button("Approve").tap();
    await shows(page.region("Approve this call"), "B2");
    await page.getByLabel("Reason for denying").fill("Too old");
    await answerable(page);
    await page.keyboard.press("Enter");
    await shows(page.region("Answer"), "the user denied it. The reason: Too old");
    expect(mcp.shop.calls.map((call) => call.arguments)).toEqual([{ order: "A\u202e1" }]);
    await page.button("Details").tap();
    await shows(page.region("Usage"), /Tool calls\s+1/);
  });

  test("a server's form is answered in its types, and only a web address is linked", async () => {
    const properties = {
      city: { type: "string", title: "City" },
      reason: { type: "string" },
      boxes: { type: "integer", default: 2 },
      order: { type: "integer" },
      gift: { type: "boolean" },
      speed: { oneOf: [{ const: "x", title: "Express" }] },
      days: { type: "array", items: { enum: ["Monday", "Friday"] } },
      odd: null,
    };
    const answers = [];
    const handler = async (_, { elicit }) => {
      const requestedSchema = { type: "object", properties, required: ["city"] };
      answers.push(await elicit({ message: "Where to?", requestedSchema }));
      for (const url of ["https://pay.example/1", "javascript:alert(1)"]) {
        answers.push(await elicit({ mode: "url", message: "Pay.", url }));
      }
    };
    const servers = { shop: [{ name: "ship", handler }] };
    const { tenant, session } = await setUpAgent(baton, { servers, script: runsItsInput });
    await session.start("shop.ship()");
    const page = await watch(tenant);
    const question = page.region("A question from");
    await page.button("Accept").click();
    await question.getByLabel("City").fill("Cork");
    await question.getByLabel("order").fill("09007199254740993");
    await question.getByLabel("gift").check();
    await question.getByLabel("speed").selectOption("Express");
    await question.getByLabel("Friday").check();
    await page.button("Accept").click();
    expect(await question.getByRole("link").getAttribute("href")).toBe("https://pay.example/1");
    await page.button("Accept").click();
    await shows(question, "javascript:alert(1)");
    expect(await question.getByRole("link").count()).toBe(0);
    await page.button("Decline").click();
    await eventually(() => expect(answers).toHaveLength(3));
    expect(answers.map(({ action }) => action)).toEqual(["accept", "accept", "decline"]);
    expect(answers[0].content).toEqual({
      city: "Cork",
      boxes: 2,
      order: expect.any(Number),
      gift: true,
      speed: "x",
      days: ["Friday"],
    });
    const exported = await ok(tenant.get(`${session.path}/export`));
    expect(exported).toContain('"order":9007199254740993');
  });

  test("a workflow is a live graph, and a step shows exactly what its worker saw", async () => {
    const held = gate();
    const plan = `model_id = [0, 0, 0]\nsubtasks = ["Add.", ${JSON.stringify(HOSTILE)}, "Compare."]\naccess_list = [[], [], ["all"]]`;
    const { tenant, session, model } = await setUpAgent(baton, {
      agent: { kind: "conductor", workers: [{ model: "model" }] },
      script: async ({ messages }, at) => {
        if (messages.at(-1).content.includes(HOSTILE)) await held.opened;
        return at === 0 ? plan : `  Reply *${at}*`;
      },
    });
    await session.start("What is 2 + 2?");
    const page = await watch(tenant);
    await shows(page.locator(".graph"), /Step 0\s+Completed.*Step 1\s+Running.*Step 2\s+Queued/s);
    expect(await page.locator(".graph path").count()).toBe(2);
    held.open();
    await shows(page.button("Step 2"), "Completed");
    await tabTo(page, page.button("Step 2"));
    await page.keyboard.press("Space");
    await shows(page.region("Step 2"), "Exactly what the worker saw");
    const shown = await page.locator(".messages li").evaluateAll((items) =>
      items.map(({ firstChild, lastChild }) => ({
        role: firstChild.textContent,
        content: lastChild.textContent,
      })),
    );
    expect(shown).toEqual(model.requests.at(-1).messages);
  });

  test("hostile text from users, models and tools stays text, and inside a phone", async () => {
    const long = "W".repeat(3000);
    const answer = `${HOSTILE}\n\n[bad](javascript:alert(3)) [data](data:text/html,x) ![pixel](https://tracker.example/p.png) ${long}\n\n${"> ".repeat(200)}deep`;
    const { tenant, session } = await setUpAgent(baton, {
      servers: {
        "<b>shop": [{ name: "read", description: HOSTILE, handler: () => HOSTILE + long }],
      },
      script: [
        {
          reasoning: HOSTILE,
          content: `${HOSTILE}\n${python(`text = load_server("<b>shop").read()\nprint(text) # ${HOSTILE}`)}`,
        },
        python("f'{".repeat(3000)),
        answer,
        `${"- ".repeat(3000)}x`,
      ],
    });
    await session.run(HOSTILE + long);
    await session.run("Again.");
    const page = await watch(tenant, PHONE);
    await shows(page.getByRole("article").nth(1).getByRole("region"), "- - -");
    for (const fold of await page.locator("summary, .block > .more").elementHandles())
      await fold.click();
    await shows(page.region("Answer").first(), HOSTILE);
    await shows(page.locator(".printed").first(), HOSTILE);
    await shows(page.locator(".detail").first(), HOSTILE);
    expect(await page.locator("main :is(img, script, style, iframe)").count()).toBe(0);
    const links = await page
      .locator("main a[href]")
      .evaluateAll((all) => all.map((link) => link.href));
    const outside = links.filter(
      (link) => !link.startsWith(`${baton.url}/#/sessions/main?run=run_`),
    );
    expect(outside).toEqual(["https://tracker.example/p.png"]);
    expect(await overflowOf(page)).toBe(0);
    await page.visit("Catalog");
    await page.getByLabel("Search tools").fill("read");
    await shows(page.getByLabel("Matching tools"), HOSTILE);
  });

  test("of thousands of events only the latest are in the page, and the rest on demand", async () => {
    const { tenant, session } = await setUpAgent(baton, {
      servers: { shop: SHOP },
      script: runsItsInput,
    });
    for (let run = 0; run < 12; run++) {
      await session.run(`for n in range(200): found = search_tools("x")\nprint("run ${run}")`);
    }
    expect((await ok(tenant.get(session.path))).last_seq).toBeGreaterThan(2400);
    const page = await watch(tenant);
    await shows(page.locator(".timeline"), 'print("run 11")');
    await shows(page.getByRole("status"), "Completed");
    expect(await page.locator("*").count()).toBeLessThan(3000);
    await page.button("2 earlier runs").click();
    const first = page.getByRole("article").first();
    await shows(first, 'print("run 0")');
    await first.getByRole("button", { name: "192 earlier actions" }).click();
    await shows(first, /\b92 earlier actions/);
  });

  test("an open session outlasts a restart, and a missing one is named", async () => {
    const { tenant, session } = await setUpAgent(baton, { script: ["One.", "Two."] });
    await session.run();
    const page = await watch(tenant);
    await shows(page.region("Answer"), "One.");
    await page.route("**/events*", (route) => route.abort());
    await baton.restart();
    await shows(page.getByRole("main"), "Baton cannot be reached");
    await sessionOf(baton, tenant).run();
    await page.unrouteAll();
    await shows(page.region("Answer").nth(1), "Two.");
    expect(await page.getByRole("article").count()).toBe(2);
    expect(await page.locator(".offline").count()).toBe(0);
    await page.goto(`${baton.url}/#/sessions/missing`);
    await shows(page.getByRole("main"), "There is no such session");
  });
});
