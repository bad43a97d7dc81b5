// The npm scripts' one entry. It sets up a fresh clone, so it and its imports run on Node 20
// with nothing installed.
import path from "node:path";
import { buildAssets, buildPackage, buildWorker, dryRun } from "./build.js";
import { check } from "./check.js";
import { endWithNpm, Failure, ROOT, reportFailure, run, runCli } from "./children.js";
import { findNode, installDependencies, scriptOf } from "./toolchain.js";

/** @type {Record<string, (node: string, args: string[]) => Promise<void>>} */
const COMMANDS = {
  async start(node, args) {
    await buildWorker(node);
    // npm moves to the package's root, but the user's paths start from where they typed.
    const typedIn = process.env.npm_lifecycle_event === "start" && process.env.INIT_CWD;
    await runCli(node, path.join(ROOT, "cli/main.ts"), ["start", ...args], typedIn || undefined);
  },
  /** For an example that starts Baton beside a program of its own. */
  async example(node, [main = "", ...args]) {
    await buildWorker(node);
    await runCli(node, path.resolve(main), args);
  },
  async test(node, args) {
    await buildWorker(node);
    await run(node, [scriptOf("vitest"), "run", ...args]);
  },
  async bench(node, args) {
    await buildWorker(node);
    await run(node, ["bench/main.ts", ...args]);
  },
  /** Both ways out of the checkout: to Cloudflare, as far as a dry run goes, and as a package. */
  async release(node, args) {
    await dryRun(node, [], "inherit");
    await run(node, ["test/package/installs.ts", ...args]);
  },
  docs: (node) => run(node, ["scripts/reference/main.ts"]),
  assets: buildAssets,
  build: buildPackage,
  check,
};

const [name = "", ...args] = process.argv.slice(2);
await reportFailure(async () => {
  const command = Object.hasOwn(COMMANDS, name) && COMMANDS[name];
  if (!command) throw new Failure(`Usage: launch.js <${Object.keys(COMMANDS).join("|")}>`, 2);
  const isPrepare = process.env.npm_lifecycle_event === "prepare";
  // npx prepares a checkout each time that it runs its command, which needs no build.
  if (isPrepare && process.env.npm_command === "exec") return;
  endWithNpm();
  const node = await findNode();
  // Here npm, or whoever runs Wrangler, has installed them, and may be using them.
  if (name !== "assets" && !isPrepare) await installDependencies(node);
  await command(node, args);
});
