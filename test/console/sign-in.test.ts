// @module-tag slow
import { expect, test } from "vitest";
import { batonForFile, ok, setUpAgent } from "../support/agents.ts";
import { consoleOf, inBrowser, overflowOf, PHONE, picture, shows } from "./browser.ts";

inBrowser("signing in", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);

  test("a link signs in, leaves the address bar, and holds until signing out", async () => {
    const { tenant } = await setUpAgent(baton, { script: ["Hello."] });
    const page = await open({ key: tenant.key });
    await page.getByLabel("Message").waitFor();
    expect(page.url()).toBe(`${baton.url}/`);
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(tenant.key);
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

  const stored = (page) => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));

  test("on a phone: the admin key is not kept, and a visit to a tenant leaves no key", async () => {
    const tenant = await baton.createTenant();
    const keys = async () => (await ok(tenant.get("/v1/keys"))).data;
    const page = await open({ key: baton.admin.key }, PHONE);
    await page.getByRole("combobox").selectOption(tenant.id);
    expect(await stored(page)).not.toContain(baton.admin.key);
    await page.button("Visit this tenant").tap();
    await shows(page.getByRole("main"), "There is no agent yet");
    await page.reload();
    await shows(page.getByRole("navigation"), `Tenant ${tenant.id}`);
    await picture(page, "visit-phone");
    expect(await overflowOf(page)).toBe(0);
    expect(await keys()).toMatchObject([{ expires_at: null }, { expires_at: expect.any(String) }]);
    await page.menu();
    await page.button("Sign out").tap();
    await expect.poll(keys, { timeout: 30_000 }).toHaveLength(1);
  });

  test("all tabs are in one tenant, which they name, and are signed out together", async () => {
    const [earlier, tenant] = [await baton.createTenant(), await baton.createTenant()];
    const first = await open();
    await first.getByLabel("Tenant key").fill(earlier.key);
    await first.getByLabel("Stay signed in").check();
    await first.button("Sign in").click();
    await shows(first.getByRole("navigation"), `Tenant ${earlier.id}`);

    const second = await open({ key: tenant.key }, { beside: first });
    await shows(second.getByRole("navigation"), `Tenant ${tenant.id}`);
    await shows(first.getByRole("alert"), "signed out by another tab");
    expect(await stored(first)).not.toContain(earlier.key);

    // A tab that is elsewhere, like one that the browser has put to sleep, hears of nothing.
    await first.goto(`${baton.url}/#key=${tenant.key}`);
    await first.button("Sign out").waitFor();
    await first.goto(`${baton.url}/health`);
    const third = await open({ key: tenant.key }, { beside: first });
    await third.button("Sign out").waitFor();
    expect(await second.title()).toContain(tenant.id);
    await third.button("Sign out").click();
    await shows(second.getByRole("alert"), "signed out by another tab");
    await first.goto(baton.url);
    await first.getByLabel("Tenant key").waitFor();
    expect((await tenant.get("/v1/me")).status).toBe(200);
  });

  test("an idle tab whose key is revoked is signed out, and forgets the key", async () => {
    const tenant = await baton.createTenant();
    const { id, key } = await ok(tenant.post("/v1/keys", {}));
    const page = await open();
    await page.clock.install();
    await page.getByLabel("Tenant key").fill(key);
    await page.getByLabel("Stay signed in").check();
    await page.button("Sign in").click();
    await shows(page.getByRole("main"), "There is no agent yet");
    await ok(tenant.delete(`/v1/keys/${id}`));
    await page.clock.fastForward(20_000);
    await shows(page.getByRole("alert"), "the key was revoked");
    expect(await stored(page)).not.toContain(key);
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
