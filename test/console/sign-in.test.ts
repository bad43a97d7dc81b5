import { expect, test } from "vitest";
import { batonForFile, ok, setUpAgent } from "../support/agents.ts";
import { consoleOf, inBrowser, shows } from "./browser.ts";

inBrowser("signing in", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);

  test("a link signs in, leaves the address bar, and holds until signing out", async () => {
    const { tenant } = await setUpAgent(baton, { script: ["Hello."] });
    const page = await open({ key: tenant.key });
    await page.getByLabel("Message").waitFor();
    expect(page.url()).toBe(`${baton.url}/`);
    expect(await page.evaluate(() => localStorage.length)).toBe(0);
    await page.reload();
    await page.button("Sign out").click();
    await page.reload();
    await page.getByLabel("Tenant key").waitFor();
  });

  test("the form names a wrong key, and takes one that was pasted with spaces", async () => {
    const tenant = await baton.createTenant();
    const page = await open();
    await page.getByLabel("Tenant key").fill("baton_wrong");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), "not one of this deployment's");
    await page.getByLabel("Tenant key").fill(` ${tenant.key} `);
    await page.getByLabel("Stay signed in").check();
    await page.button("Sign in").click();
    await shows(page.getByRole("main"), "There is no agent yet");
    await page.evaluate(() => sessionStorage.clear());
    await page.reload();
    await page.visit("Sessions");
    await shows(page.getByRole("main"), "No sessions yet");
  });

  test("a key that may only run can chat, and is told what it cannot see", async () => {
    const { tenant } = await setUpAgent(baton, { script: ["Hello."] });
    const page = await open({ key: (await ok(tenant.post("/v1/keys", { role: "run" }))).key });
    await page.getByLabel("Agent").fill("nobody");
    await page.getByLabel("Message").fill("Hi");
    await page.button("Send").click();
    await shows(page.getByRole("alert"), 'no agent named "nobody"');
    await page.getByLabel("Agent").fill("agent");
    await page.button("Send").click();
    await shows(page.region("Answer"), "Hello.");
    await page.visit("Usage");
    await shows(page.getByRole("main"), "This key may only run agents");
  });

  test("the admin key is not kept, and leads on to a tenant", async () => {
    const tenant = await baton.createTenant();
    const page = await open({ key: baton.admin.key });
    await page.getByRole("combobox").selectOption(tenant.id);
    expect(await page.evaluate(() => sessionStorage.length + localStorage.length)).toBe(0);
    await page.button("Make a key and sign in").click();
    await shows(page.getByRole("main"), "There is no agent yet");
    expect((await ok(tenant.get("/v1/keys"))).data).toHaveLength(2);
  });

  test("the page is served under a policy that stops markup and inline style, and is revalidated", async () => {
    const page = await open();
    const added = page.evaluate(() => {
      document.body.innerHTML = "<b>markup</b>";
    });
    await expect(added).rejects.toThrow("TrustedHTML");
    await page.evaluate(() => document.body.setAttribute("style", "color: red"));
    await expect.poll(() => page.faults).toEqual(["require-trusted-types-for", "style-src-attr"]);
    page.faults.length = 0;

    const { headers } = await baton.client().get("/console/main.js");
    expect(headers.get("content-security-policy")).toContain(
      "default-src 'none'; script-src 'self';",
    );
    const known = { "if-none-match": headers.get("etag") };
    expect((await baton.client().get("/console/main.js", undefined, known)).status).toBe(304);
  });
});
