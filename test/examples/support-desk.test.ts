// @module-tag slow
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Baton } from "../../client/index.ts";
import { keyIn, launch, ROOT } from "../cli/local/baton.ts";
import { scratch } from "../cli/scratch.ts";
import { inBrowser, picture, shows } from "../console/browser.ts";
import { launchChromium } from "../console/chromium.ts";
import { eventually, gate, lastMessage, python } from "../support/agents.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

const LIST =
  'final_answer("You ordered: " + ", ".join(o["product"] for o in load_server("shop").list_orders()))';

/** What the scripted model runs, by a word of its task. */
const CELLS = {
  "What have I ordered?": LIST,
  "Sum up my orders.": LIST,
  "arrived broken": `which = int(ask_user("Which order was it?"))
final_answer("It is " + load_server("shop").refund_order(order_id=which)["status"] + ".")`,
  "Remember that": 'remember("Prefers green tea")\nfinal_answer("Noted.")',
  "Add these up": `total = sum(map(int, open("cups.csv").read().split()[1:]))
open("total.txt", "w").write(str(total))
final_answer("Here is the total.")`,
  "Write a ticket": 'final_answer({"subject": "Broken teapot", "urgency": "high"})',
};

async function startDesk(script) {
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  const home = scratch();
  const options = ["--endpoint", model.url, "--model", "scripted", "--no-embeddings"];
  const args = ["start.ts", ...options, "--port", "0", "--state", path.join(home, ".baton")];
  const desk = launch(process.execPath, args, path.join(ROOT, "examples/support-desk"), {
    PORT: "0",
  });
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  await eventually(() => expect(desk.output).toContain("Open the support desk at"));
  expect(desk.output).toContain("Applied baton.jsonc.");
  const [, url, page] = /ready at (\S+)[\s\S]+desk at (\S+)/.exec(desk.output);

  async function signIn(user, timezoneId, hash = "") {
    const profile = await browser.newContext({ timezoneId, locale: "en-GB" });
    const tab = await profile.newPage();
    const faults = [];
    tab.on("pageerror", (error) => faults.push(error.message));
    tab.on("dialog", (dialog) => dialog.accept());
    const press = (name, on = tab) => on.getByRole("button", { name, exact: true }).click();
    await tab.goto(page + hash);
    await press(`Sign in as ${user}`);
    return Object.assign(tab, {
      faults,
      press,
      log: tab.getByRole("log"),
      chats: tab.getByRole("navigation").getByRole("listitem"),
      account: tab.getByRole("complementary"),
      async say(text) {
        await tab.getByLabel("Message").fill(text);
        await press("Send");
      },
      async connect() {
        const opened = profile.waitForEvent("page");
        await tab.getByRole("link", { name: "Connect your shop account" }).click();
        await press("Allow", await opened);
      },
      async download(link) {
        const [file] = await Promise.all([tab.waitForEvent("download"), link.click()]);
        return readFileSync(await file.path(), "utf8");
      },
    });
  }
  return { model, signIn, baton: new Baton({ url, key: keyIn(home, "tenant") }) };
}

inBrowser("the support desk", () => {
  test("serves two users, who see nothing of each other", async () => {
    const held = gate();
    const { model, signIn, baton } = await startDesk(async (request) => {
      const [task, cell] = Object.entries(CELLS).find(([words]) =>
        lastMessage(request).includes(words),
      );
      if (task === "Remember that") await held.opened;
      return `One moment.\n${python(cell)}`;
    });

    const ada = await signIn("ada", "Europe/Oslo");
    await ada.press("What have I ordered?");
    await ada.connect();
    await shows(ada.log, "You ordered: Glass teapot, Rooibos");
    expect(JSON.stringify(model.requests[0])).toMatch(/Europe\/Oslo/);
    expect(JSON.stringify(model.requests[0])).toMatch(/member of the tea club/);

    await ada.say("One arrived broken.");
    await ada.getByLabel("Your answer").fill("1001");
    await ada.keyboard.press("Enter");
    await shows(ada.getByRole("region", { name: "Approval" }), '{"order_id":1001}');
    await picture(ada, "support-desk-approval");
    await ada.reload();
    await ada.press("Approve");
    await shows(ada.log, "It is refunded.");

    await ada.say("Remember that I prefer green tea.");
    await eventually(() => expect(model.requests).toHaveLength(3));
    await ada.reload();
    await shows(ada.log, "Working…");
    held.open();
    await shows(ada.log, "Noted.");
    await shows(ada.account, "Prefers green tea");

    const buffer = Buffer.from("cups\n2\n5\n");
    await ada
      .getByLabel("Attach")
      .setInputFiles({ name: "cups.csv", mimeType: "text/csv", buffer });
    await ada.say("Add these up.");
    expect(await ada.download(ada.getByRole("button", { name: "total.txt" }))).toBe("7");
    await ada.press("Write a ticket");
    await shows(ada.getByRole("region", { name: "Ticket" }), /high urgency\s+Broken teapot/);
    const said = await ada.log.innerText();
    expect([said.match(/One moment/g).length, model.requests.length]).toEqual([5, 5]);
    expect(said).not.toMatch(/final_answer|"subject"/);

    await ada.getByLabel("How often").selectOption("weekly");
    await shows(ada.account, /Next: .* 09:00:00/);
    await picture(ada, "support-desk");
    // Monday is too far off, so the same schedule is made due now.
    const { agent, input, user, session } = await baton.schedules.get("ada:digest");
    await baton.schedules.put("ada:digest", { agent, input, user, session, cron: "* * * * * *" });
    await eventually(() => expect(model.requests.length).toBeGreaterThan(5));
    await baton.schedules.delete("ada:digest");
    await ada.reload();
    await shows(ada.log, "Broken teapot");
    expect(await ada.log.innerText()).toBe(said);

    const bob = await signIn("bob", "America/New_York", new URL(ada.url()).hash);
    await shows(bob.account, "Nothing yet.");
    await bob.press("What have I ordered?");
    await shows(bob.getByRole("alert"), "no such session");
    expect(await bob.chats.count()).toBe(0);
    await bob.press("New conversation");
    await bob.press("What have I ordered?");
    await bob.connect();
    await shows(bob.log, "You ordered: Matcha whisk");
    const bobs = await bob.download(bob.getByRole("link", { name: "Export it all" }));
    expect(bobs).toContain("Matcha whisk");
    const ofBob = [
      bobs,
      await bob.locator("body").innerText(),
      JSON.stringify(model.requests.at(-1)),
    ];
    expect(ofBob.join()).not.toMatch(/teapot|green tea|tea club|cups\.csv/);

    await ada.press("Sum up my orders.");
    await shows(ada.log, /Sum up my orders[\s\S]+You ordered: Glass teapot/);
    await ada.press("Delete Sum up my orders.");
    await ada.press("Forget Prefers green tea");
    await shows(ada.account, "Nothing yet.");
    expect(await ada.chats.count()).toBe(1);
    await ada.press("Delete it all");
    await ada.getByRole("button", { name: "Sign in as ada" }).waitFor();
    const { data } = await baton.listSessions();
    expect(data.map(({ name }) => `#${name}`)).toEqual([new URL(bob.url()).hash]);
    expect([...ada.faults, ...bob.faults]).toEqual([]);
  });
});
