import { statSync } from "node:fs";
import { Command } from "commander";
import { launchChromium } from "./chromium.ts";

const command = new Command("node test/console/screenshot.ts")
  .description("Photographs a session in the console of a running Baton. The key is BATON_KEY.")
  .argument("<session>")
  .option("--url <url>", "where Baton is served", "http://127.0.0.1:8787")
  .option("--out <file>", "the PNG to write", "docs/console.png")
  .option("--size <pixels>", "the window's width and height", "1360x860")
  .option("--scale <factor>", "device pixels for each of those", "1.5")
  .option("--step <number>", "a step of the last workflow to open")
  .option("--top", "show the start of the timeline, not its end")
  .option("--dark", "use the dark theme")
  .parse();
const { url, out, size, scale, step, top, dark } = command.opts();
const key = process.env.BATON_KEY?.trim() || command.error("Set BATON_KEY to a tenant's key.");
const [width, height] = size.split("x").map(Number);

const browser = await launchChromium();
try {
  const page = await browser.newPage({
    viewport: { width, height },
    deviceScaleFactor: Number(scale),
    colorScheme: dark ? "dark" : "light",
    reducedMotion: "reduce",
  });
  await page.goto(`${url}/#${new URLSearchParams({ key, session: command.args[0] })}`);
  const problem = page.locator(".door [role=alert], .empty");
  await page.getByRole("article").or(problem).first().waitFor();
  if (await problem.isVisible()) throw new Error(await problem.innerText());
  // The rest of the events, the variables and the catalog's size follow.
  await page.waitForTimeout(2000);
  if (step)
    await page
      .getByRole("button", { name: `Step ${step} ` })
      .last()
      .click();
  await page.locator(".timeline").evaluate((box, top) => {
    box.scrollTop = top ? 0 : box.scrollHeight;
    document.activeElement.blur();
  }, top);
  await page.screenshot({ path: out });
  console.log(`Wrote ${out}, ${Math.round(statSync(out).size / 1000)} KB.`);
} finally {
  await browser.close();
}
