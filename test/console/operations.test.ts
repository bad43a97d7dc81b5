// @module-tag slow
import { expect, onTestFinished, test } from "vitest";
import {
  batonForFile,
  gate,
  lastMessage,
  ok,
  python,
  runsItsInput,
  sessionOf,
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

const refund = { name: "refund", inputSchema: takes({ note: "string", amount: "integer" }) };

/** Nothing scrolls sideways, and a finger has 44 px for each control and row. */
async function expectToFitPhone(page, name) {
  expect(await overflowOf(page)).toBe(0);
  const misfits = await page
    .locator("button, input, select, summary, a.button, tr.opens, td, .table")
    .filter({ visible: true })
    .evaluateAll((elements) =>
      elements
        .filter((element) => {
          const { right, height } = element.getBoundingClientRect();
          return right > innerWidth || (element.tagName !== "TD" && height < 44);
        })
        .map((element) => element.outerHTML.slice(0, 200)),
    );
  expect(misfits).toEqual([]);
  await picture(page, `${name}-phone`);
}

inBrowser("operating from the console", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);

  test("from the overview to a run, with the search kept in the address", async () => {
    const usage = { prompt_tokens: 990, completion_tokens: 10 };
    const { tenant, model } = await setUpAgent(baton, {
      endpoint: { price: { input: 10, output: 10 } },
      script: (request) => {
        const task = lastMessage(request);
        if (task.includes("Break")) return { status: 400, content: "No." };
        return { content: task.includes("Hard") ? python("print(1)") : "Done.", usage };
      },
    });
    await ok(tenant.put("/v1/endpoints/large", { base_url: model.url, model: "scripted" }));
    const small = { kind: "tools", model: "model", max_turns: 1, escalate: { model: "large" } };
    await ok(tenant.put("/v1/agents/small", small));
    const of = (name) => sessionOf(baton, tenant, name);
    const failed = await of("night").run("Break the <b>refund</b>.", { user: "ada" });
    await of("hard").run("Hard one.", { agent: "small" });
    await of("easy").run("Easy one.", { agent: "small", grade: { answer: "Done." } });
    await of("paid").run("Refund it.", { metadata: { plan: "pro, yearly", seats: 3 } });
    for (let at = 0; at < 22; at++) await of("bulk").run(`Greeting ${at}`);

    // Its hours do not begin with UTC's.
    const page = await open({ key: tenant.key }, { timezoneId: "Asia/Kathmandu" });
    await page.visit("Overview");
    await shows(page.region("Runs"), /26\s+25 completed/);
    await shows(page.region("Cost"), /≥ \$0\.25.*no price: 1/s);
    await shows(page.region("Finished alone"), /92%.*1 escalated/s);
    await picture(page, "overview");
    await page.getByLabel("Show as", { exact: true }).selectOption("table");
    await shows(page.getByRole("table", { name: "By day" }), /Finished alone.*\d%/s);
    await page.getByLabel("Show as", { exact: true }).selectOption("");
    await page.getByLabel("Period").selectOption("24h");
    await page.getByLabel("Agent", { exact: true }).selectOption("small");
    await shows(page.region("Finished alone"), "50%");
    await shows(page.getByRole("table"), /Version 1\s+2\s+0\s+≥ \$0\.02.*50%\s+1\.00/s);
    await page.region("Finished alone").locator("rect.passing").last().click();
    const rows = page.getByRole("table", { name: "Runs" }).getByRole("link");
    const lists = (...inputs) =>
      expect.poll(() => rows.allInnerTexts(), { timeout: 30_000 }).toEqual(inputs);
    await lists("Easy one.");
    await picture(page, "runs-filtered");

    await page.getByRole("link", { name: "Clear" }).click();
    await tabTo(page, page.getByLabel("Text"));
    await page.keyboard.type("refunds\n");
    await lists("Refund it.", failed.input);
    await page.getByLabel("Metadata").fill("plan=pro, yearly, seats=3");
    await page.keyboard.press("Enter");
    await lists("Refund it.");
    await page.goBack();
    await lists("Refund it.", failed.input);
    expect(await page.getByLabel("Metadata").inputValue()).toBe("");
    await page.getByLabel("Status").selectOption("failed");
    await page.getByLabel("Started").selectOption("1h");
    await page.reload();
    await lists(failed.input);
    expect(await page.getByLabel("Text").inputValue()).toBe("refunds");
    await page.getByLabel("Text").fill("*");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), "at least one letter");

    await page.visit("Runs");
    await shows(page.getByRole("table"), "Greeting 21");
    await picture(page, "runs");
    await page.getByRole("link", { name: "Older" }).click();
    await lists(failed.input);
    await tabTo(page, rows);
    await page.keyboard.press("Enter");
    await shows(page.getByRole("article"), "Endpoint rejected");
    expect(page.url()).toContain(`/sessions/night?run=${failed.id}`);
    await page.goBack();
    await lists(failed.input);

    await of("night").run("Again.", { user: "ada" });
    await page.visit("Sessions");
    await shows(page.getByRole("table").locator("tbody"), /^night\s+ada\s+agent\s+Completed\s+2/);
    await picture(page, "sessions");
    await page.getByLabel("Agent", { exact: true }).selectOption("small");
    await page.getByLabel("Name").fill("EAS");
    await page.keyboard.press("Enter");
    await expect.poll(() => page.getByRole("row").count()).toBe(2);
    await shows(page.getByRole("table"), /easy\s+small\s+Completed\s+1\.00/);

    const phone = await open({ key: tenant.key }, { ...PHONE, colorScheme: "dark" });
    for (const name of ["Overview", "Sessions", "Runs"]) {
      await phone.visit(name);
      await phone.getByRole("heading", { name, level: 1 }).waitFor();
      await phone.getByRole("table").waitFor();
      await expectToFitPhone(phone, name.toLowerCase());
    }
    await phone.getByText("More filters").tap();
    await expectToFitPhone(phone, "filters");
    await phone.menu();
    await expectToFitPhone(phone, "menu");
  });

  test("the inbox has each kind of wait whole, and one gesture answers one", async () => {
    const slow = gate();
    const plan = 'model_id = [0, 0]\nsubtasks = ["Audit.", "Refund."]\naccess_list = [[], []]';
    const { tenant, mcp } = await setUpAgent(baton, {
      servers: { shop: [refund], crm: { tools: [{ name: "whoami" }], config: { per_user: true } } },
      agent: { approve: ["shop/refund"], ask_user: true },
      script: (request) => {
        const task = lastMessage(request);
        if (request.model === "planner") return plan;
        if (task.includes("Audit.")) return slow.opened.then(() => "Audited.");
        if (task.includes("Refund.")) return python('shop.refund(note="", amount=7)');
        return runsItsInput(request);
      },
    });
    const { base_url } = await ok(tenant.get("/v1/endpoints/model"));
    await ok(tenant.put("/v1/endpoints/planner", { base_url, model: "planner" }));
    const team = { kind: "conductor", model: "planner", workers: [{ agent: "agent" }] };
    await ok(tenant.put("/v1/agents/team", team));
    const of = (name) => sessionOf(baton, tenant, name);
    await of("first").run('shop.refund(note="", amount=5)');
    await of("second").run('shop.refund(note="", amount=999)');
    const asking = await of("asking").run('final_answer(ask_user("Which order?"))');
    await of("trainer").run("Go.", { policy: "external" });
    await of("long").run('shop.refund(note="Sorry. " * 1300 + "The end", amount=9000)');
    await of("account").run("crm.whoami()", { user: "ada" });

    const page = await open({ key: tenant.key });
    const counts = (text) => shows(page.getByRole("link", { name: "Inbox" }), text);
    await counts("5");
    await page.visit("Inbox");
    const inSession = (name) => page.getByRole("article", { name: ` in ${name}` });
    await shows(inSession("long"), /The end.*"amount": 9000/s);
    await shows(inSession("account"), "connect crm");
    await page.getByLabel("Your reply").fill("1001");
    await of("team").start("Settle it.", { agent: "team" });
    await shows(page.getByRole("article").last(), /Settle it.*in step 1.*"amount": 7/is);
    await answerable(page);
    await page.getByRole("main").evaluate((main) => main.scrollTo(0, 0));
    await picture(page, "inbox");

    await page.clock.install({ time: 0 });
    await page.clock.pauseAt(60_000);
    const { x, y } = await page.button("Approve").first().boundingBox();
    await page.mouse.click(x + 5, y + 5);
    const left = () => page.clock.runFor(10).then(() => inSession("first").count());
    await expect.poll(left, { timeout: 30_000, interval: 10 }).toBe(0);
    await page.clock.runFor(300);
    expect(await page.button("Approve").first().boundingBox()).toMatchObject({ x, y });
    const focused = page.locator(".inbox-item:focus");
    await shows(focused, '"amount": 999');
    await page.mouse.click(x + 5, y + 5);
    await page.clock.resume();
    await answerable(page);
    await counts("5");
    await shows(page.getByRole("status"), "Approved shop/refund in first");

    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("status"), "Denied shop/refund in second");
    await shows(focused, "Which order?");
    await answerable(page);
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    expect((await of("asking").reaches(asking, "completed")).output).toBe("1001");
    expect(mcp.shop.calls.map((call) => call.arguments.amount)).toEqual([5]);

    await page.route("**/v1/runs?*", (route) => route.fulfill({ status: 400, body: "" }));
    await page.getByRole("alert").waitFor();
    expect(await page.getByRole("article").count()).toBe(3);

    const phone = await open({ key: tenant.key }, PHONE);
    await shows(phone.button("Menu"), "3");
    await phone.visit("Inbox");
    await shows(phone.getByRole("main"), '"amount": 9000');
    await phone.getByRole("article").last().scrollIntoViewIfNeeded();
    await expectToFitPhone(phone, "inbox");
  });

  test("usage is exact at the limit, and tells shared and unpriced endpoints apart", async () => {
    const { tenant, session, model } = await setUpAgent(baton, {
      script: () => ({ content: "Done.", usage: { prompt_tokens: 100_001, completion_tokens: 1 } }),
      settings: { limits: { cost_per_month: 0.800008 } },
    });
    const endpoint = { base_url: model.url, model: "scripted" };
    const priced = (input) => ({ ...endpoint, price: { input, output: 0 } });
    await session.run();
    await ok(baton.admin.put("/v1/shared/endpoints/gpu", priced(1)));
    onTestFinished(() => baton.admin.delete("/v1/shared/endpoints/gpu"));
    await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: "gpu" }));
    await sessionOf(baton, tenant, "shared").run();
    await ok(tenant.put("/v1/endpoints/gpu", priced(7)));
    await sessionOf(baton, tenant, "own").run();
    await expect.poll(async () => (await ok(tenant.get("/v1/usage"))).total.model_calls).toBe(3);

    const page = await open({ key: tenant.key }, PHONE);
    await page.visit("Usage");
    await shows(page.region("Tokens"), "300,006");
    await shows(page.region("Cost"), /≥ \$0\.800008 of \$0\.800008\s+100% of the budget: new runs/);
    await shows(page.getByRole("main"), /start again on \w+ 1, \d+ at 00:00 UTC/);
    await shows(
      page.getByLabel("By endpoint"),
      /gpu\s.*\$0\.700007\s+gpu \(shared\).*\$0\.100001\s+model\s.*No price/s,
    );
    await expectToFitPhone(page, "usage");
    await page.setViewportSize({ width: 1280, height: 720 });
    await picture(page, "usage");
  });
});
