import { spawn, spawnSync } from "node:child_process";
import { constants } from "node:os";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "..");
export const CACHE = path.join(ROOT, ".cache");

const SIGNALS = /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]);

/** Ends the launcher with `status`. Its message is empty when the child has said it all. */
export class Failure extends Error {
  constructor(message = "", status = 1) {
    super(message);
    this.status = status;
  }
}

/**
 * Runs a command to its end and passes signals on to it. Any status but 0 is a `Failure`.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 * @returns {Promise<void>}
 */
export function run(command, args, options = {}) {
  const child = spawn(command, args, { cwd: ROOT, stdio: "inherit", ...options });
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, forward);
  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(new Failure(`Cannot run ${command}: ${error.message}`)));
    child.on("exit", (code, signal) => {
      if (code === 0) resolve(undefined);
      else reject(new Failure("", signal ? 128 + constants.signals[signal] : (code ?? 1)));
    });
  }).finally(() => {
    for (const signal of SIGNALS) process.off(signal, forward);
  });
}

/**
 * @param {string} node
 * @param {string} main
 * @param {string[]} args
 */
export function runCli(node, main, args, cwd = process.cwd()) {
  // The channel closes even when this process is killed, and a server then stops.
  return run(node, [main, ...args], { cwd, stdio: ["inherit", "inherit", "inherit", "ipc"] });
}

/** @param {() => Promise<void>} work */
export async function reportFailure(work) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (error.message) console.error(error.message);
    process.exitCode = error.status;
  }
}

/**
 * Where `sh` is dash, it stays between npm and this process and passes no signal on. So the end
 * of npm, however it came, is noticed here and treated as a SIGTERM.
 */
export function endWithNpm() {
  if (!process.env.npm_lifecycle_event) return;
  const watched = [process.ppid];
  const parent = spawnSync("ps", ["-o", "ppid=,comm=", "-p", String(process.ppid)]);
  const [grandparent, name] = String(parent.stdout).trim().split(/\s+/);
  if (name === "sh") watched.push(Number(grandparent));
  const timer = setInterval(() => {
    if (watched.every(isAlive)) return;
    clearInterval(timer);
    process.kill(process.pid, "SIGTERM");
  }, 200).unref();
}

/** @param {number} pid */
function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === "EPERM";
  }
}
