// @module-tag slow
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { setUpCommand } from "../cli/eval/setup.ts";
import { startCollector } from "../runs/tracing/collector.ts";
import {
  batonForFile,
  eventually,
  gate,
  ok,
  python,
  runsItsInput,
  setUpAgent,
  takes,
} from "../support/agents.ts";
import {
  answerable,
  consoleOf,
  inBrowser,
  overflowOf,
  PHONE,
  picture,
  shows,
  tabTo,
} from "./browser.ts";

const READ_ONLY = { annotations: { readOnlyHint: true } };
const SHOP = [
  { name: "stock", ...READ_ONLY, handler: () => ({ tins: 12 }) },
  { name: "refund", inputSchema: takes({ order: "string" }), handler: () => "Done" },
];
const SVG = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>';

const focused = (page) => page.locator(":focus");

async function press(page, locator) {
  await tabTo(page, locator);
  await page.keyboard.press("Enter");
}

async function downloaded(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return { name: download.suggestedFilename(), text: readFileSync(await download.path(), "utf8") };
}

/** The labels of the page's controls that a finger could miss. */
const smallTargets = (page) =>
  page.locator("main :is(a, button, input, select, textarea, summary):visible").evaluateAll((all) =>
    all
      .filter((control) => {
        const { width, height } = control.getBoundingClientRect();
        return Math.min(width, height) < 44;
      })
      .map((control) => control.outerHTML),
  );

/** Whether the top of an element is in the visible part of the timeline. */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const { top } = element.getBoundingClientRect();
    const box = element.closest(".timeline").getBoundingClientRect();
    return top >= box.top - 1 && top < box.bottom - 44;
  });

inBrowser("a run", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);
  const watch = (tenant, options?) => open({ key: tenant.key, session: "main" }, options);

  test("a link opens an old run in view, with its labels, and a draft outlasts leaving", async () => {
    const { tenant, session } = await setUpAgent(baton, { script: () => "Done." });
    const runs = [];
    for (let at = 0; at < 13; at++)
      runs.push(await session.run(`Task ${at}.`, { user: "ann", metadata: { ticket: at } }));
    const page = await watch(tenant);
    await page.getByLabel("Message").fill("Half a thought");
    await page.visit("Sessions");
    await page.goto(`${baton.url}/#/sessions/main?run=${runs[1].id}`);
    const linked = page.locator("article[aria-current]");
    await shows(linked, /User ann\s+Version 1\s+ticket=1\s+Task 1\./);
    await page.button("2 later runs").waitFor();
    expect(await isInView(linked)).toBe(true);
    await shows(focused(page), /^.{0,80}Task 1\./s);
    await picture(page, "run-linked");

    await page.goto(`${baton.url}/#/sessions/main?run=run_missing`);
    await shows(page.getByRole("alert"), 'has no run "run_missing"');
    await page.goto(`${baton.url}/#/sessions/main?run=${runs[0].id}`);
    await page.reload();
    expect(await page.getByLabel("Message").inputValue()).toBe("Half a thought");
    await page.button("Send").click();
    await shows(page.getByRole("article").last(), /Half a thought\s+Done\./);
    expect(await isInView(page.region("Answer").last())).toBe(true);
    await page.reload();
    expect(await page.getByLabel("Message").inputValue()).toBe("");
  });

  test("on a phone: files are attached, shown and downloaded, and none runs as a page", async () => {
    const copy = `open("copy.png", "wb").write(open("shot.png", "rb").read())\nopen("page.html", "w").write("<script>alert(1)</script>")`;
    const { tenant } = await setUpAgent(baton, { script: [python(copy), "Copied."] });
    const page = await open({ key: tenant.key }, PHONE);
    await page.getByLabel("Message").fill("Copy the picture.");
    const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 300, height: 200 } });
    const [chooser] = await Promise.all([
      page.waitForEvent("filechooser"),
      page.button("Attach files").tap(),
    ]);
    await chooser.setFiles([
      { name: "shot.png", mimeType: "image/png", buffer },
      { name: "logo.svg", mimeType: "image/svg+xml", buffer: Buffer.from(SVG) },
      { name: "fake.png", mimeType: "image/png", buffer: Buffer.from(SVG) },
      { name: "wrong.txt", mimeType: "text/plain", buffer: Buffer.from("No.") },
    ]);
    await page.button("Remove wrong.txt").tap();
    await picture(page, "run-attach-phone");
    await page.button("Send").tap();
    await shows(page.region("Attachments"), /shot\.png.*logo\.svg.*fake\.png.*not an image/s);
    const drawn = page.region("Files written").getByRole("img", { name: "copy.png" });
    expect(await drawn.evaluate(({ width, height }) => [width, height])).toEqual([300, 200]);
    expect(await page.locator("main canvas:visible").count()).toBe(2);
    await page.evaluate(() => {
      const create = URL.createObjectURL;
      URL.createObjectURL = (blob) => create(Object.assign(window, { blob }).blob);
    });
    expect(await downloaded(page, page.button("Download page.html"))).toEqual({
      name: "page.html",
      text: "<script>alert(1)</script>",
    });
    expect(await page.evaluate("blob.type")).toBe("application/octet-stream");
    expect([await overflowOf(page), await smallTargets(page)]).toEqual([0, []]);
    await picture(page, "run-files-phone");

    const files = `${page.url().replace(/.*#/, "/v1")}/files`;
    await ok(tenant.put(`${files}/copy.png`, {}));
    await ok(tenant.delete(`${files}/page.html`));
    await page.reload();
    await shows(page.region("Files written"), /replaced since.*page\.html has been deleted/s);
    await page.button("Details").tap();
    await shows(page.region("Files").last(), /copy\.png.*fake\.png.*logo\.svg.*shot\.png/s);
  });

  test("by keyboard: runs get a thumb, become an example, and make a task file that eval reads", async () => {
    const { tenant, session, cli, folder, report } = await setUpCommand(
      baton,
      {},
      { servers: { shop: SHOP }, script: runsItsInput },
      { idle: () => "No." },
    );
    const refund = await session.run('shop.stock()\nprint(shop.refund(order="A1"))');
    await session.run('print(shop.stock()["tins"])');
    const page = await watch(tenant);
    await shows(page.region("Answer").nth(1), "12");
    await page.goto(`${baton.url}/#/sessions/main?run=${refund.id}`);
    const [first, second] = [0, 1].map((at) => page.getByRole("article").nth(at));
    const button = (within, name) => within.getByRole("button", { name, exact: true });
    const rewardOf = async () => (await session.get(refund)).reward;

    await press(page, button(first, "Thumb down"));
    await shows(first.locator(".reward"), /Score\s+0\.00/);
    await press(page, button(first, "Thumb up"));
    await shows(page.region("A good run"), "replace its score of 0.00");
    expect(await rewardOf()).toMatchObject({ score: 0 });
    await tabTo(page, page.getByLabel("Reason"));
    await page.keyboard.type("Right order\n");
    await shows(first.locator(".reward"), /1\.00\s+Right order/);
    expect(await rewardOf()).toMatchObject({ score: 1, reason: "Right order" });
    await picture(page, "run-thumb");

    await ok(tenant.put("/v1/examples/taken", { agent: "agent", input: "Old.", cells: ["1"] }));
    await button(first, "Save as example").press("Enter");
    await tabTo(page, page.getByLabel("Example's name"));
    await page.keyboard.type("taken\n");
    await shows(page.getByRole("alert"), /"taken".*(?:exists|taken)|already.*"taken"/);
    await page.keyboard.type("-2\n");
    await shows(page.region("Save as example"), 'Saved "taken-2", with 1 cell');
    expect((await ok(tenant.get("/v1/examples"))).data).toMatchObject([
      { input: "Old." },
      { run: refund.id },
    ]);
    await ok(tenant.delete("/v1/examples/taken-2"));
    await ok(tenant.delete("/v1/examples/taken"));

    await button(first, "Save as task").press("Enter");
    await first.locator(".feedback-panel form").waitFor();
    await press(page, button(first, "Add to the list"));
    await press(page, button(second, "Save as task"));
    await tabTo(page, page.getByLabel("Expected answer"));
    await page.keyboard.type("12\n");
    await picture(page, "run-task");
    const { name, text } = await downloaded(page, button(first, "Download 2 tasks"));
    expect(
      text
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      {
        input: refund.input,
        calls: [{ server: "shop", tool: "refund", arguments: { order: "A1" } }],
      },
      { answer: "12" },
    ]);

    writeFileSync(`${folder}/${name}`, text);
    await ok(tenant.put("/v1/agents/idle", { kind: "tools", model: "idle" }));
    await cli(`eval ${name} --agent agent idle --independent`);
    expect(report().agents).toMatchObject([{ score: { mean: 1 } }, { score: { mean: 0 } }]);
    // The report is a file, and so of another origin.
    page.removeAllListeners("request");
    await page.goto(pathToFileURL(`${folder}/evals/tasks/report.html`).href);
    await shows(page.locator(".tasks"), /Expected: shop\/refund.*Expected: 12/s);
    await page.locator("summary").first().click();
    await page.locator("summary").last().scrollIntoViewIfNeeded();
    await picture(page, "evaluation");
    await page.getByTitle("Open this run of idle").first().click();
    await shows(page.locator("article[aria-current]"), /order="A1".*No\..*Score\s+0\.00/s);
  });

  test("a rate limit and a hang show the wait, attempt and reason, and a cut call may have acted", async () => {
    const [hang, call] = [gate(), gate()];
    const limited = { status: 429, headers: { "retry-after": "1" }, body: { error: "Slow down" } };
    const { tenant, session, mcp } = await setUpAgent(baton, {
      servers: { shop: [{ name: "refund", handler: () => call.opened }] },
      script: (_, at) => ["Ready.", limited][at] ?? hang.opened.then(() => python("shop.refund()")),
    });
    await session.run();
    const page = await watch(tenant);
    await shows(page.region("Answer"), "Ready.");
    await session.start();
    await shows(page.locator(".delay"), "HTTP 429: Slow down");
    const failedAt = Date.parse((await session.events("model.retrying"))[0].at);
    await page.clock.setFixedTime(failedAt);
    await shows(page.locator(".delay"), "Attempt 2 starts in 1 s.");
    await page.clock.setFixedTime(failedAt + 8 * 60_000);
    await page.reload();
    await shows(page.locator(".delay"), /Waiting for "model" for 7 min 59 s, on attempt 2\..*429/);
    await picture(page, "run-delay");
    expect(await session.events("model.retrying")).toMatchObject([
      {
        turn: 1,
        endpoint: "model",
        request: 2,
        wait_ms: 1000,
        error: { code: "endpoint_unavailable" },
      },
    ]);
    hang.open();
    await eventually(() => expect(mcp.shop.calls).toHaveLength(1));
    await shows(page.region("Cell of turn 1"), "Calling");
    expect(await page.locator(".delay").count()).toBe(0);
    await page.locator("footer [aria-disabled=false]").press("Enter");
    await shows(page.region("Cell of turn 1"), /No answer.*may have taken effect/s);
    await shows(focused(page), "1 call may have taken effect");
    await picture(page, "run-cut");
  });

  test("on a phone: steps say who waits and who was replaced, and one opens in view", async () => {
    const held = gate();
    const plan = `model_id = [0, 1, 2]\nsubtasks = ["Refund.", "Check.", "Sum up."]\naccess_list = [[], [], ["all"]]`;
    const mark = (score) => ({ reason: "Seen.", score });
    const { tenant, session } = await setUpCommand(
      baton,
      {},
      {
        servers: { shop: SHOP },
        agent: { approve: ["shop/refund"] },
        script: [python('shop.refund(order="A1")'), "Refunded."],
      },
      {
        planner: () => plan,
        broken: () => ({ status: 401 }),
        slow: () => held.opened.then(() => "Fine."),
        judge: () => JSON.stringify({ 1: mark(0.75), 2: mark(0.25) }),
      },
    );
    const workers = [{ agent: "agent" }, { model: "broken" }, { model: "slow" }];
    await ok(tenant.put("/v1/agents/lead", { kind: "conductor", model: "planner", workers }));
    const criteria = ["task_fulfillment", "tool_grounding"].map((category) => ({
      category,
      name: category,
      description: "Is it?",
      weight: 1,
    }));
    const weights = { task_fulfillment: 3, tool_grounding: 2 };
    await session.start("Refund A1.", {
      agent: "lead",
      grade: { judge: "judge", rubric: { criteria }, weights },
    });
    const page = await watch(tenant, PHONE);
    await shows(page.locator(".graph"), /Step 0\s+Waiting.*Step 1\s+Running.*Worker replaced/s);
    await shows(page.locator(".fault"), /Step 1\. Worker 1 failed, and worker 2 took over.*401/);
    await shows(page.region("Approve this call"), "For the worker agent, in step 0");
    await page.clock.setFixedTime(Date.now() + 60_000);
    await shows(page.locator(".delay"), /^Step 1: Waiting for "slow" for 1 min \d+ s\.\s*$/);
    expect([await overflowOf(page), await smallTargets(page)]).toEqual([0, []]);
    await picture(page, "run-steps-phone");
    await answerable(page);
    await page.button("Approve").press("Enter");
    await shows(page.button("Step 0"), "Completed");
    await shows(focused(page), /Running.*Cancel run/s);
    held.open();
    await page.locator(".reward summary").tap();
    await shows(
      page.locator(".reward"),
      /^Score\s+0\.55.*reward of 1\.00.*60% of the score.*40% of the score/s,
    );
    await page.locator(".reward").scrollIntoViewIfNeeded();
    await picture(page, "run-reward-phone");

    await page.button("Step 0").tap();
    await shows(page.locator(".work"), /shop\.refund\(order="A1"\).*Called/s);
    expect(await isInView(page.locator(".step-detail"))).toBe(true);
    await picture(page, "run-step-phone");
    await press(page, page.button("Close"));
    await shows(focused(page), /^Step 0\s+Completed/);
  });

  test("skills, notes, a question, a fallback, an escalation and typed output each show", async () => {
    const { tenant, session } = await setUpCommand(
      baton,
      {},
      {
        servers: { shop: SHOP },
        script: () => ({ status: 503, headers: { "retry-after": "30" } }),
      },
      {
        spare: [
          python('print(count_tins())\nremember("Likes tins")\nprint(ask_user("Which size?"))'),
          python('escalate("Too hard")'),
        ],
        strong: ['{"tins": "many"}', '{"tins": 12}'],
      },
    );
    const { base_url } = await ok(tenant.get("/v1/endpoints/model"));
    await ok(
      tenant.put("/v1/endpoints/model", { base_url, model: "scripted", fallback: ["spare"] }),
    );
    await ok(
      tenant.put("/v1/agents/agent", {
        kind: "tools",
        model: "model",
        memory: true,
        ask_user: true,
        escalate: { model: "strong" },
      }),
    );
    const code =
      'def count_tins():\n    """Counts the tins in stock."""\n    return shop.stock()["tins"]';
    await ok(tenant.put("/v1/skills/count_tins", { code }));
    await ok(tenant.put("/v1/tracing", { url: (await startCollector()).url }));
    const { trace_id } = await session.run("Count the tins in stock.", {
      user: "ann",
      output_schema: takes({ tins: "integer" }),
      setup: { server: "shop", tool: "stock" },
    });
    const page = await watch(tenant);
    await answerable(page);
    await page.getByLabel("Your reply").fill("Large");
    await page.keyboard.press("Enter");
    await shows(page.region("Answer"), '"tins": 12');
    await picture(page, "run-events");
    await shows(
      page.getByRole("article"),
      /Setup\s+shop\/stock.*Shown\s+the skill count_tins.*Fell back to\s+spare.*503.*Skill\s+count_tins.*Remembered.*Asked\s+Which size\?\s+Large.*Escalated to\s+strong.*"many".*Sent back/s,
    );
    expect((await page.getByRole("article").innerText()).match(/"tins": 12/g)).toHaveLength(1);
    await shows(page.getByRole("article"), `Trace ${trace_id}`);
    await shows(page.getByRole("article").locator("footer"), "agent on spare, strong");
  });
});
