import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { CHROMIUM, launchChromium, NO_CHROMIUM } from "./chromium.ts";

const skipped = !CHROMIUM && !process.env.CI;
if (skipped) process.stderr.write(`Skipping the console's browser tests. ${NO_CHROMIUM}\n`);

/** Skipped where there is no browser, but never in CI. */
export const inBrowser = describe.skipIf(skipped);

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

/**
 * One browser for a suite. Its pages fail their test on a violation of the content security
 * policy, an uncaught error, a dialog, or a request to another origin.
 */
export function consoleOf(baton) {
  const started = {};
  beforeAll(async () => {
    started.browser = await launchChromium();
  });
  afterAll(() => started.browser?.close());

  /** `options` are those of a new browser profile, or `{beside: page}` for another tab of one. */
  return async function open(fields, { beside, ...options } = {}) {
    const profile = beside?.context() ?? (await started.browser.newContext(options));
    const page = await profile.newPage();
    page.setDefaultTimeout(30_000);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("request", (request) => {
      if (!request.url().startsWith(`${baton.url}/`)) faults.push(request.url());
    });
    await page.exposeFunction("reportViolation", (directive) => faults.push(directive));
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) =>
        window.reportViolation(event.violatedDirective),
      ),
    );
    onTestFinished(async () => {
      await (beside ? page : profile).close();
      expect(faults).toEqual([]);
    });
    await page.goto(`${baton.url}/${fields ? `#${new URLSearchParams(fields)}` : ""}`);
    return Object.assign(page, {
      faults,
      button: (name) => page.getByRole("button", { name }),
      region: (name) => page.getByRole("region", { name }),
      menu: () => openMenu(page),
      async visit(name) {
        await openMenu(page);
        await page.getByRole("navigation").getByRole("link", { name, exact: true }).click();
      },
    });
  };
}

/** On a wide screen it is always open. */
async function openMenu(page) {
  await page.getByRole("navigation").waitFor();
  const closed = page.getByRole("button", { name: "Menu", expanded: false });
  if (await closed.isVisible()) await closed.click();
}

/** Waits for the text of an element to hold, or match, something. */
export function shows(locator, text) {
  const shown = expect.poll(() => locator.innerText(), { timeout: 30_000 });
  return typeof text === "string" ? shown.toContain(text) : shown.toMatch(text);
}

/** The console ignores a press that comes just after a question has appeared. */
export function answerable(page) {
  return page.locator(".wait .primary[aria-disabled=false]").first().waitFor();
}

/** With BATON_SCREENSHOTS set to a folder, a picture of the page is saved there. */
export async function picture(page, name) {
  const folder = process.env.BATON_SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/${name}.png` });
}

export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`Tab never reached ${locator}`);
}

/** How far the page, or a pane of it, can be scrolled sideways, or the window past its panes. */
export function overflowOf(page) {
  return page.locator("html, nav, main, .timeline, .inspector").evaluateAll((boxes) => {
    const [html] = boxes;
    const down = html.querySelector(".shell") ? html.scrollHeight - html.clientHeight : 0;
    return Math.max(down, ...boxes.map((box) => box.scrollWidth - box.clientWidth));
  });
}

export const SCREENS = [
  ["desktop", {}],
  ["phone", PHONE],
];
