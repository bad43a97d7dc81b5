// @module-tag slow
import { expect, test } from "vitest";
import { batonForFile, ok, sessionOf, setUpAgent } from "../support/agents.ts";
import { consoleOf, inBrowser, overflowOf, PHONE, shows } from "./browser.ts";

inBrowser("the console's pages", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);

  test("sessions are browsed page by page, with their rubric scores", async () => {
    const verdict = {
      1: { reason: "It names the city.", score: 1 },
      2: { reason: "No source.", score: 0 },
    };
    const { tenant, session } = await setUpAgent(baton, {
      script: (_, at) => (at === 1 ? JSON.stringify(verdict) : "Cork."),
    });
    const criterion = { category: "task_fulfillment", description: "As named." };
    const criteria = [
      { ...criterion, name: "Right city", weight: 3 },
      { ...criterion, name: "Cited", weight: 1 },
    ];
    const run = await session.run("Where?", { grade: { rubric: { criteria }, judge: "model" } });
    await Promise.all(
      Array.from({ length: 20 }, (_, at) => sessionOf(baton, tenant, `s${at}`).run()),
    );
    const page = await open({ key: tenant.key });
    await page.visit("Sessions");
    await page.getByRole("link", { name: "Older" }).click();
    await shows(page.getByRole("table"), /main\s+agent\s+Completed\s+0\.75/);
    await page.getByRole("link", { name: "main" }).click();
    await page.locator(".reward summary").click();
    await shows(
      page.locator(".reward"),
      /Task fulfillment.*0\.75.*Cited weight 1\s+No source\.\s+0\.00/s,
    );
    await ok(tenant.post(`${session.path}/runs/${run.id}/grade`, { grade: { answer: "Cork." } }));
    await shows(page.locator(".reward"), /Score\s+1\.00/);
    expect(await page.getByRole("article").count()).toBe(1);
  });

  test("on a phone: a long name leaves room for a session's state, and its end stays in view", async () => {
    const { tenant } = await setUpAgent(baton, { script: ["A line.\n\n".repeat(60)] });
    await sessionOf(baton, tenant, `eval:${"0".repeat(60)}`).run();
    const page = await open({ key: tenant.key }, PHONE);
    await page.visit("Sessions");
    const { x, width } = await page.getByRole("table").getByText("Completed").boundingBox();
    expect(x + width).toBeLessThan(page.viewportSize().width);

    await page.getByRole("table").getByRole("link").tap();
    await shows(page.getByRole("article"), "Completed");
    await page.setViewportSize({ ...page.viewportSize(), height: 400 });
    const left = (box) => box.scrollHeight - box.scrollTop - box.clientHeight;
    await expect.poll(() => page.locator(".timeline").evaluate(left)).toBeLessThan(2);
  });

  test("on a phone in the dark: configuration without secrets, and usage against budget", async () => {
    const { tenant, session } = await setUpAgent(baton, {
      script: [{ content: "Done.", usage: { prompt_tokens: 200_000, completion_tokens: 50_000 } }],
      endpoint: { api_key: "a-secret", price: { input: 10, output: 20 } },
      settings: { limits: { tokens_per_month: 1_000_000 } },
    });
    await session.run();
    await expect.poll(async () => (await ok(tenant.get("/v1/usage"))).total.cost).toBe(3);
    const page = await open({ key: tenant.key }, { ...PHONE, colorScheme: "dark" });
    await page.visit("Usage");
    await shows(page.region("Tokens"), /250,000 of 1,000,000\s+25% of the budget/);
    await shows(page.region("Cost"), /\$3\.00\s+No budget/);
    expect(await overflowOf(page)).toBe(0);

    await page.visit("Configuration");
    await page.getByRole("link", { name: "Endpoints" }).tap();
    await page.getByLabel("The endpoints").getByRole("link").tap();
    expect(await page.getByLabel("API key").getAttribute("placeholder")).toContain("Stored");
    expect(await page.content()).not.toContain("a-secret");
    expect(await overflowOf(page)).toBe(0);

    const red = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    expect(await red()).toBeLessThan(50);
    await page.menu();
    await page.button("Light or dark").tap();
    await page.reload();
    expect(await red()).toBeGreaterThan(200);
  });
});
