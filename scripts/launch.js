// The npm scripts' one entry. It sets up a fresh clone, so it and its imports run on Node 20
// with nothing installed.
import path from "node:path";
import { buildWorker } from "./build.js";
import { check } from "./check.js";
import { endWithNpm, Failure, ROOT, run } from "./children.js";
import { findNode, installDependencies, scriptOf } from "./toolchain.js";

/** @type {Record<string, (node: string, args: string[]) => Promise<void>>} */
const COMMANDS = {
  async start(node, args) {
    const main = path.join(ROOT, "cli/main.ts");
    await buildWorker(node);
    await run(node, ["--disable-warning=ExperimentalWarning", main, "start", ...args], {
      // npm moves to the package's root, but the user's paths start from where they typed.
      cwd: (process.env.npm_lifecycle_event === "start" && process.env.INIT_CWD) || process.cwd(),
      // The channel closes even when this process is killed, and the server then stops.
      stdio: ["inherit", "inherit", "inherit", "ipc"],
    });
  },
  async test(node, args) {
    await buildWorker(node);
    await run(node, [scriptOf("vitest"), "run", ...args]);
  },
  async bench(node, args) {
    await buildWorker(node);
    await run(node, ["bench/main.ts", ...args]);
  },
  build: buildWorker,
  check,
};

const [name = "", ...args] = process.argv.slice(2);
try {
  const command = Object.hasOwn(COMMANDS, name) && COMMANDS[name];
  if (!command) throw new Failure(`Usage: launch.js <${Object.keys(COMMANDS).join("|")}>`, 2);
  endWithNpm();
  const node = await findNode();
  await installDependencies(node);
  await command(node, args);
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  if (error.message) console.error(error.message);
  process.exitCode = error.status;
}
