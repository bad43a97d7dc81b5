// @module-tag slow
import { describe, expect, test } from "vitest";
import { batonForFile, ok, python, runsItsInput, setUpAgent, takes } from "../support/agents.ts";
import {
  answerable,
  consoleOf,
  inBrowser,
  overflowOf,
  picture,
  SCREENS,
  shows,
} from "./browser.ts";

const refund = { name: "refund", inputSchema: takes({ note: "string", amount: "integer" }) };
const SHOP = { servers: { shop: [refund] }, agent: { approve: ["shop/refund"] } };

inBrowser("what a person decides", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);
  describe.each(SCREENS)("on a %s", (screen, options) => decisions(baton, open, screen, options));
});

function decisions(baton, open, screen, options) {
  const watch = (tenant) => open({ key: tenant.key, session: "main" }, options);

  /** As a hand does it: at a place, whether or not the button there is ready. */
  async function press(page, button) {
    const { x, y, width, height } = await button.boundingBox();
    const place = [x + width / 2, y + height / 2];
    await (options.hasTouch ? page.touchscreen.tap(...place) : page.mouse.click(...place));
  }

  test("a double click approves one call, though the next slides under the pointer", async () => {
    const { tenant, session, mcp } = await setUpAgent(baton, { ...SHOP, script: runsItsInput });
    await session.run('await asyncio.gather(*[shop.refund(note="", amount=n) for n in (5, 999)])');
    const page = await watch(tenant);
    await answerable(page);
    await page.clock.install({ time: 0 });
    await page.clock.pauseAt(60_000);
    const answers = [];
    page.on("request", (request) => request.url().endsWith("/resume") && answers.push(request));

    await press(page, page.button("Approve").first());
    const left = () => page.clock.runFor(10).then(() => page.button("Approve").count());
    await expect.poll(left, { timeout: 30_000, interval: 10 }).toBe(1);
    await page.clock.runFor(400);
    await press(page, page.button("Approve"));
    await press(page, page.button("Cancel run"));
    await page.clock.resume();
    await answerable(page);
    expect(answers).toHaveLength(1);
    expect(mcp.shop.calls.map((call) => call.arguments.amount)).toEqual([5]);
    await press(page, page.button("Approve"));
    await page.region("Answer").waitFor();
    expect(mcp.shop.calls).toHaveLength(2);
  });

  test("a long text hides no argument: beside Approve, after the call, or after a denial", async () => {
    const { tenant, session } = await setUpAgent(baton, { ...SHOP, script: runsItsInput });
    const note = `${"Sorry. ".repeat(615)}The end`;
    const code =
      'note = "Sorry. " * 615 + "The end"\nshop.refund(note=note, amount=9000)\nshop.refund(amount=8000, note=note)';
    await session.run(code);
    const page = await watch(tenant);
    for (const [amount, answer] of [
      ["9000", "Approve"],
      ["8000", "Deny"],
    ]) {
      const card = page.region("Approve this call");
      await shows(card, `"amount": ${amount}`);
      await shows(card, note);
      await answerable(page);
      await page.button(answer).scrollIntoViewIfNeeded();
      const inSight = (element) => {
        const { x, y } = element.getBoundingClientRect();
        return document.elementFromPoint(x + 2, y + 2) === element;
      };
      expect(await card.getByText(amount, { exact: true }).evaluate(inSight)).toBe(true);
      expect(await overflowOf(page)).toBe(0);
      await picture(page, `approval-${screen}`);
      await page.button(answer).click();
    }
    await page.region("Answer").waitFor();
    for (const [verb, amount] of [
      ["Called", 9000],
      ["Denied", 8000],
      ["Not sent", 8000],
    ]) {
      const line = page.locator("details", { has: page.getByText(verb, { exact: true }) });
      await line.locator("summary").click();
      await shows(line.locator(".detail"), `"amount": ${amount}`);
      await shows(line.locator(".detail"), note);
    }
  });

  // These two have nothing to do with the screen.
  const once = test.runIf(screen === "desktop");

  once("long numbers keep their digits, and keys their order", async () => {
    const { tenant, session } = await setUpAgent(baton, { ...SHOP, script: runsItsInput });
    const id = "9007199254740993";
    await session.run(`shop.refund(note="", amount=${id})\nfinal_answer({"30": ${id}, "10": 1})`);
    const page = await watch(tenant);
    await shows(page.region("Approve this call"), `"amount": ${id}`);
    await page.button("Approve").click();
    await shows(page.region("Answer"), `"30": ${id},\n  "10": 1`);
    await page.locator("summary", { hasText: "Called" }).click();
    await shows(page.locator(".detail"), `"amount": ${id}`);
  });

  test("an answer keeps its characters, and can be read raw and copied", async () => {
    const answer =
      "12500.\n\n**Sum:** 12*4.95 + 3*2.50 &euro;, 10~20 in C:\\Users\\me\\_data\\__init__.py\n\n9. Nine\n10. Ten\n    - more";
    const { tenant, session } = await setUpAgent(baton, { script: [answer] });
    await session.run();
    const page = await watch(tenant);
    const shown = page.region("Answer");
    await shows(shown, "Sum: 12*4.95 + 3*2.50 €, 10~20 in C:\\Users\\me\\_data\\__init__.py");
    const number = await shown.getByText("12500.").boundingBox();
    expect(number.x).toBeGreaterThanOrEqual((await shown.boundingBox()).x);
    await picture(page, `answer-${screen}`);
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await page.button("Copy").click();
    await page.button("Copied").waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(answer);
    await page.button("Raw").click();
    await shows(shown, answer);
  });

  once("a message whose reply was lost runs once, when sent again or after a reload", async () => {
    const { tenant, model } = await setUpAgent(baton, { script: ["Done."] });
    const page = await open({ key: tenant.key }, options);
    async function sendAndLoseReply(text) {
      await page.route("**/runs", (route) => route.fetch().then(() => route.abort()));
      await page.getByLabel("Message").fill(text);
      await page.button("Send").click();
      await shows(page.locator(".composer"), "may have arrived");
      await page.unrouteAll();
    }
    const send = async () => {
      await Promise.all([page.waitForResponse("**/runs"), page.button("Send").click()]);
      await page.getByRole("article").first().waitFor();
      await expect.poll(() => page.getByLabel("Message").inputValue()).toBe("");
      return (await ok(tenant.get("/v1/sessions"))).data.map(({ runs }) => runs);
    };
    await sendAndLoseReply("Refund it.");
    await picture(page, `lost-${screen}`);
    expect(await send()).toEqual([1]);
    await sendAndLoseReply("Refund it.");
    await page.reload();
    await page.getByRole("article").nth(1).waitFor();
    expect(await send()).toEqual([2]);
    await page.getByLabel("Message").fill("Refund it.");
    expect(await send()).toEqual([3]);
    await page.region("Answer").nth(2).waitFor();
    expect(model.requests).toHaveLength(3);
  });

  test("a worker's approved call that the server declined is shown as failed, with its cell", async () => {
    const handler = () => Promise.reject(new Error("The card was declined."));
    const { tenant, session } = await setUpAgent(baton, {
      ...SHOP,
      servers: { shop: [{ ...refund, handler }] },
      script: [python('shop.refund(note="Late", amount=40)'), "I have dealt with it."],
    });
    const team = { kind: "conductor", model: "model", workflow: "single" };
    await ok(tenant.put("/v1/agents/team", { ...team, workers: [{ agent: "agent" }] }));
    await session.run("Refund the order.", { agent: "team" });
    const page = await watch(tenant);
    await page.button("Approve").click();
    await page.region("Answer").waitFor();
    await shows(page.region("Calls of agent"), /Approved.*Failed.*The card was declined/s);
    await shows(page.button("Step 0"), "1 call failed");
    await shows(page.getByRole("article").locator("footer"), "1 call failed");
    expect(await page.locator(".action.good").count()).toBe(0);
    await picture(page, `worker-${screen}`);

    await page.button("Step 0").click();
    const cell = page.region("Step 0").getByRole("region", { name: "Cell of turn 1" });
    await shows(cell, 'shop.refund(note="Late", amount=40)');
    await cell.locator("summary", { hasText: "Failed" }).click();
    await shows(cell, /"amount": 40.*Error\s+.*The card was declined/s);
    expect(await overflowOf(page)).toBe(0);
    await picture(page, `worker-open-${screen}`);
  });
}
