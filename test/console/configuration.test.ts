// @module-tag slow
import { expect, onTestFinished, test } from "vitest";
import { consent, startProtectedServer } from "../mcp/oauth-servers.ts";
import { documentOf, json, startApi } from "../sources/openapi/api.ts";
import { batonForFile, ok, sessionOf, setUpAgent } from "../support/agents.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { consoleOf, inBrowser, overflowOf, PHONE, picture, shows, tabTo } from "./browser.ts";

inBrowser("configuring in the console", () => {
  const baton = batonForFile();
  const open = consoleOf(baton);

  /** The page at a path under `#/configuration`, which records what it saves. */
  async function openAt(tenant, path, options?) {
    const page = await open({ key: tenant.key }, options);
    const sent = [];
    page.on("request", (request) => {
      if (request.method() !== "GET") sent.push(request.postDataJSON());
    });
    const settings = page.getByRole("form", { name: "Settings" });
    const helpers = {
      sent,
      field: (name) => settings.getByLabel(name, { exact: true }),
      press: (name) => page.getByRole("button", { name, exact: true }).click(),
      go: (to) => page.evaluate((hash) => void location.assign(hash), `#/configuration/${to}`),
      comeBack: () => page.evaluate(() => dispatchEvent(new Event("focus"))),
      confirm: (name) => page.getByRole("dialog").getByRole("button", { name }).click(),
      async save() {
        await helpers.press("Save");
        await shows(settings, "Saved.");
      },
      async create() {
        await helpers.press("Create");
        await page.region("Try it").waitFor();
      },
    };
    await page.getByRole("navigation").waitFor();
    await helpers.go(path);
    return Object.assign(page, helpers);
  }

  const faultAt = (field) =>
    field.locator("xpath=ancestor::div[contains(@class,'field')][1]").locator(".fault");
  const isFocused = (locator) => locator.evaluate((element) => element === document.activeElement);

  test("an endpoint and an agent are made by keyboard alone, with only what was typed", async () => {
    const model = await startScriptedModel(() => "Hello there.");
    onTestFinished(model.close);
    const page = await openAt(await baton.createTenant(), "endpoints");
    const enter = async (locator, text?) => {
      await tabTo(page, locator);
      await (text ? page.keyboard.type(text) : page.keyboard.press("Enter"));
    };
    await enter(page.getByRole("link", { name: "New endpoint" }));
    await enter(page.field("Name"), "small");
    await enter(page.field("Base URL"), "nowhere");
    await page.keyboard.press("Enter");
    await shows(faultAt(page.field("Model")), "Fill this in.");
    await page.keyboard.type("scripted\n");
    await shows(faultAt(page.field("Base URL")), "Give a full http:// or https:// URL.");
    expect(await isFocused(page.field("Base URL"))).toBe(true);
    await picture(page, "new-endpoint");
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.type(`${model.url}\n`);
    await enter(page.button("Send"));
    await shows(page.region("Try it"), "Hello there.");
    expect(page.sent[1]).toEqual({ base_url: model.url, model: "scripted" });
    await picture(page, "endpoint");

    await page.go("agents?new=tools");
    await enter(page.field("Name"), "helper");
    await page.field("Model").getByText("small").waitFor({ state: "attached" });
    await enter(page.field("Model"), "small");
    await enter(page.button("Create"));
    await enter(page.getByLabel("Task"), "Greet me.");
    expect(page.sent.at(-1)).toEqual({ kind: "tools", model: "small" });
    await enter(page.button("Start a chat"));
    await shows(page.getByRole("article"), "Hello there.");
    await page.visit("New chat");
    await shows(page.getByLabel("Agent"), "helper");
  });

  test("a half-filled form outlives the page but for its secrets, and sends only its changes", async () => {
    const endpoint = { api_key: "old-key", headers: { "x-a": "1", "x-b": "2" } };
    const script = [{ status: 503, headers: { "retry-after": "600" } }];
    const { tenant, model, session } = await setUpAgent(baton, { script, endpoint });
    await session.run();
    const page = await openAt(tenant, "endpoints");
    await shows(page.getByLabel("The endpoints"), /model\s+Down/);
    await page.visit("Overview");
    const notice = page.getByText("has been down since");
    await notice.waitFor();
    await picture(page, "outage");
    await notice.getByRole("link", { name: "model" }).click();
    await shows(page.getByRole("main"), "It has been down since");
    await page.field("Model").fill("larger");
    await page.field("API key").fill("new-key");
    await page.go("agents");
    await page.getByRole("link", { name: "New conductor" }).waitFor();
    await picture(page, "agents");
    await page.goBack();
    expect(await page.field("API key").inputValue()).toBe("new-key");
    const storage = await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]));
    expect(storage).not.toContain("new-key");

    await ok(tenant.request("PATCH", "/v1/endpoints/model", { context_tokens: 9000 }));
    await page.reload();
    await page.getByText("More settings").click();
    await page.press("Remove header 1");
    await page.field("Parameters").fill("{");
    await page.press("Save");
    await shows(faultAt(page.field("Parameters")), "This is not JSON");
    await page.field("Parameters").fill("");
    await page.save();
    expect(page.sent).toEqual([{ model: "larger", headers: { "x-a": null } }]);
    expect(await ok(tenant.get("/v1/endpoints/model"))).toMatchObject({
      base_url: model.url,
      context_tokens: 9000,
      has_api_key: true,
      header_names: ["x-b"],
    });
    expect(await page.content()).not.toContain("old-key");

    await page.button("Delete the endpoint").click();
    await page.confirm("Delete");
    await shows(page.getByRole("dialog"), "is used by these agents: agent");
    await picture(page, "delete");
    await ok(tenant.delete("/v1/agents/agent"));
    await page.confirm("Delete");
    await shows(page.getByRole("main"), "There are no endpoints yet.");
  });

  test("servers are added and searched, and none is replaced or hidden", async () => {
    const tools = [{ name: "get_forecast", description: "Tells of rain and sun." }];
    const mcp = await startMcpServer({ tools });
    onTestFinished(mcp.close);
    const tenant = await baton.createTenant();
    const page = await openAt(tenant, "servers?new=url");
    await page.field("URL").fill(mcp.url);
    await page.press("Add header");
    await page.keyboard.type("X-Key");
    await page.field("Value of header 1").fill("one");
    await ok(tenant.put("/v1/servers/crm", { url: mcp.url }));
    await ok(baton.admin.put("/v1/shared/servers/wiki", { url: mcp.url }));
    onTestFinished(() => baton.admin.delete("/v1/shared/servers/wiki"));
    for (const name of ["crm", "wiki"]) {
      await page.field("Name").fill(name);
      await page.press("Create");
      await shows(faultAt(page.field("Name")), `already a server named "${name}"`);
    }
    await page.field("Name").fill("weather");
    await page.create();
    await shows(page.getByLabel("Tools"), "Tells of rain and sun.");
    expect(mcp.requests.at(-1).headers["x-key"]).toBe("one");
    await picture(page, "server");

    await page.go("servers/wiki");
    await shows(page.region("Settings"), "cannot be changed here");
    expect(await page.getByRole("main").getByRole("button").count()).toBe(0);

    const api = await startApi((_, response) => json(response, documentOf({ "/a": { get: {} } })));
    await page.visit("Catalog");
    await page.getByLabel("Search tools").fill("rain");
    await shows(page.getByLabel("Matching tools"), "weather/get_forecast");
    await page.getByLabel("Search tools").fill("zebra");
    await shows(page.getByRole("main"), "No tool matches");
    await page.getByLabel("Search tools").fill("");
    await page.getByRole("link", { name: "New OpenAPI server" }).click();
    await page.field("Name").fill("api");
    await page.field("OpenAPI document").fill(`${api.origin}/openapi.json`);
    await page.field("Base URL").fill(`${api.origin}/v2`);
    await page.create();
    await page.field("Each user has their own credentials").check();
    await page.save();
    expect(page.sent.at(-1)).toEqual({ per_user: true });
    await page.go("servers");
    await shows(page.getByLabel("The servers"), /1 tool · per user · http:.*\/v2/);
  });

  test("a server is authorized, and again for more scope, and no used link stays", async () => {
    const { mcp } = await startProtectedServer({ scopeForCalls: "write" });
    const script = ["```python\ncrm.whoami()\n```", "No."];
    const { tenant, session } = await setUpAgent(baton, { script });
    const page = await openAt(tenant, "servers?new=url");
    await page.field("Name").fill("crm");
    await page.field("URL").fill(mcp.url);
    await page.field("Use OAuth").check();
    await page.create();
    expect(page.sent).toEqual([{ url: mcp.url, oauth: {} }]);
    const link = page.getByRole("link", { name: "Continue at 127.0.0.1" });
    async function authorize(button) {
      await page.press(button);
      const url = await link.getAttribute("href");
      await picture(page, button);
      await fetch(await consent(url));
      await page.comeBack();
      await link.waitFor({ state: "detached" });
      await shows(page.getByLabel("Tools"), "whoami");
      return new URL(url).searchParams.get("scope");
    }
    expect(await authorize("Authorize")).not.toContain("write");
    await session.run();
    expect(await authorize("Authorize again")).toContain("write");
  });

  test("a change is tried as a candidate, compared, replayed, promoted and rolled back", async () => {
    const agent = { instructions: "Be kind.\nBe brief.", servers: [] };
    const script = ({ messages }) =>
      messages[0].content.includes("Be thorough.") ? "Done, and checked." : "Done.";
    const { tenant } = await setUpAgent(baton, { script, agent });
    const page = await openAt(tenant, "agents/agent");
    const versions = page.region("Versions");
    await page.field("Instructions").fill("Be kind.\nBe thorough.");
    await page.field("Save as a candidate").check();
    await page.field("Percent of new sessions").fill("150");
    await page.press("Save");
    await shows(faultAt(page.field("Percent of new sessions")), "from 0 to 100");
    await page.field("Percent of new sessions").fill("50");
    await page.press("Save");
    await shows(versions.locator("ins"), "Be thorough.");
    await shows(versions.locator("del"), "Be brief.");
    const saved = () => ok(tenant.get("/v1/agents/agent"));
    expect(await saved()).toMatchObject({ ...agent, candidate: { version: 2, share: 0.5 } });

    const ran = new Set();
    for (let at = 0; ran.size < 2; at++) {
      ran.add((await sessionOf(baton, tenant, `s${at}`).run()).agent_version);
    }
    await expect
      .poll(() => page.comeBack().then(() => versions.innerText()), { timeout: 30_000 })
      .toMatch(/Failures\s+0\.0%\s+0\.0%.*A price is missing.*Too few sessions/s);
    await page.press("Replay recent runs");
    await shows(page.region("Replay"), /(\d+) of \1 runs done.*Do the task\.\s+Same\s+Past run/s);
    await shows(page.region("Replay"), /Was: Done\.\s+Now: Done, and checked\./);
    await page.region("Replay").getByRole("link", { name: "Replay" }).first().click();
    await shows(page.getByRole("article"), "Done, and checked.");
    await shows(page.getByRole("main"), "None of its calls was sent");
    expect(await page.getByLabel("Message").count()).toBe(0);
    await page.goBack();
    await shows(page.region("Replay"), "Same");
    await versions.scrollIntoViewIfNeeded();
    await picture(page, "versions");
    await page.press("Promote version 2");
    await page.confirm("Promote");
    await page.press("Roll back to version 1");
    expect(await saved()).toMatchObject({ version: 2, servers: [] });
    expect(await page.field("Instructions").inputValue()).toContain("thorough");
    await page.confirm("Roll back");
    await expect.poll(() => page.field("Instructions").inputValue()).toBe(agent.instructions);
  });

  test("on a phone: every other kind is made and tried, with all of it in reach", async () => {
    const { tenant } = await setUpAgent(baton, { script: () => "Done." });
    const page = await openAt(tenant, "agents?new=conductor", { ...PHONE, colorScheme: "dark" });
    async function fits(name) {
      const small = await page
        .locator(
          "main :is(a, button, select, textarea, summary, .check, input:not([type=checkbox]))",
        )
        .evaluateAll((all) =>
          all
            .filter(({ offsetHeight, offsetWidth }) => Math.min(offsetHeight, offsetWidth) < 44)
            .map(({ outerHTML }) => outerHTML),
        );
      expect([small, await overflowOf(page)], name).toEqual([[], 0]);
      await picture(page, `phone-${name}`);
    }
    async function fill(path, fields) {
      if (path) await page.go(path);
      for (const [name, text] of Object.entries(fields)) await page.field(name).fill(text);
    }

    await fill(null, { Name: "team" });
    await page.field("Model").selectOption("model");
    await ok(tenant.put("/v1/agents/late", { kind: "tools", model: "model" }));
    await page.field("Kind of worker 1").selectOption("An agent");
    await page.field("Worker's agent").focus();
    await page.field("Worker's agent").selectOption("late");
    await page.getByText("More settings").tap();
    await page.field("Kind of workflow").selectOption("Your own steps");
    await fill(null, { Worker: "3", Subtask: "Answer." });
    await page.press("Create");
    await shows(
      faultAt(page.field("Worker")),
      "There is no worker 3; give a position from 0 to 0.",
    );
    await fits("conductor");
    await fill(null, { Worker: "0" });
    await page.create();
    expect(page.sent.at(-1)).toEqual({
      kind: "conductor",
      model: "model",
      workers: [{ agent: "late" }],
      workflow: [{ worker: 0, subtask: "Answer." }],
    });

    await fill("hooks?new=agent", { Name: "issues", Secret: "s", Input: "Triage {{title}}" });
    await page.field("Agent").selectOption("agent");
    await page.field("Scheme").selectOption("github");
    await page.create();
    await page.getByLabel("Sample payload").fill('{"title": "the crash"}');
    await page.press("Preview");
    await shows(page.region("Try it"), "Triage the crash");
    const { url } = await ok(tenant.get("/v1/hooks/issues"));
    expect(await page.getByLabel("The sender posts to").inputValue()).toBe(url);
    await fits("hook");

    await fill("skills?new=code", {
      Name: "one",
      Code: 'def one():\n    """Counts."""\n    return two',
    });
    await page.press("Create");
    await shows(faultAt(page.field("Code")), "is not defined");
    await fits("skill");
    await fill(null, { Code: 'def one():\n    """Counts."""\n    return 1' });
    await page.create();

    await fill("examples?new=agent", { Name: "count", Input: "Count.", "Cell 1": "one()" });
    await page.field("Agent").selectOption("agent");
    await page.create();
    await fits("example");
    await page.press("Start a chat");
    await shows(page.getByRole("article"), /Count\..*Done\./s);

    await fill("schedules?new=agent", { Name: "yearly", Input: "Report.", Cron: "0 9 1 1 *" });
    await page.field("Agent").selectOption("agent");
    await page.create();
    await shows(page.getByLabel("Next times"), /January 1, \d+ at 9:00/);
    await fits("schedule");
    await page.press("Run now");
    await shows(page.getByRole("article"), /Report\..*Done\./s);

    const collector = await startApi((_, response) => json(response, {}));
    await page.go("tracing");
    await page.getByLabel("URL").fill(`${collector.origin}/Secret123`);
    await page.press("Start tracing");
    await shows(page.getByRole("main"), `spans to ${collector.origin}/***`);
    await page.getByLabel("Send content").check();
    await page.press("Save");
    await shows(page.getByRole("main"), "with its content");
    await fits("tracing");

    await page.go("keys");
    await page.getByLabel("Description").fill("app");
    await page.press("Create");
    const secret = page.getByLabel("Secret of app");
    const statusOf = async (key) => (await baton.client(key).get("/v1/me")).status;
    const first = await secret.inputValue();
    await page.press("Rotate the key app");
    await page.confirm("Rotate");
    await expect.poll(() => secret.inputValue()).not.toBe(first);
    const second = await secret.inputValue();
    expect([await statusOf(first), await statusOf(second)]).toEqual([401, 200]);
    await fits("keys");
    await page.reload();
    await page.press("Revoke the key app");
    expect(await secret.count()).toBe(0);
    await page.confirm("Revoke");
    await expect.poll(() => statusOf(second)).toBe(401);
  });
});
