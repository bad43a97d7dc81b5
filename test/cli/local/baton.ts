import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { clientFor } from "../../support/baton.ts";
import { CLI } from "../../support/before-all-files.ts";
import { plainEnvironment } from "../command.ts";

export const ROOT = path.resolve(import.meta.dirname, "../../..");

/** Runs a command in `cwd` as a user would, and stops it when the test ends. */
export function launch(command: string, args: string[], cwd: string, env = {}) {
  const child = spawn(command, args, { cwd, env: plainEnvironment(env) });
  // `close` waits for every descendant that shares the output.
  const ended = once(child, "close").then(([status]) => status);
  const running = {
    pid: child.pid as number,
    output: "",
    ended,
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return ended;
    },
    /** The origin, once it serves. */
    ready: () =>
      new Promise<string>((resolve, reject) => {
        const look = () => {
          const origin = /ready at (\S+)\n[\s\S]+\n\n$/.exec(running.output)?.[1];
          if (origin) resolve(origin);
        };
        child.stdout.on("data", look);
        look();
        ended.then(() => reject(new Error(running.output)));
      }),
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      running.output += text;
    });
  }
  onTestFinished(async () => void (await running.stop()));
  return running;
}

/** The embeddings model is slow to get and to load, so only `startWithDefaults` has it. */
export function start(cwd: string, args: string[], env = {}) {
  return startWithDefaults(cwd, args.includes("--bare") ? args : [...args, "--no-embeddings"], env);
}

export function startWithDefaults(cwd: string, args: string[], env = {}) {
  return launch(process.execPath, [CLI, "start", "--port", "0", ...args], cwd, env);
}

export function keyIn(cwd: string, name: string): string {
  return readFileSync(path.join(cwd, `.baton/${name}.key`), "utf8").trim();
}

export function call(origin: string, key: string, method: string, route: string, body?: object) {
  return clientFor(origin, key).request(method, `/v1/${route}`, body);
}

/** The processes that are running, zombies apart. */
export function processes() {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent, , ...words]) => ({ pid: +pid, parent: +parent, command: words.join(" ") }));
}

export function descendants(pid: number, all = processes()): typeof all {
  return all
    .filter(({ parent }) => parent === pid)
    .flatMap((child) => [child, ...descendants(child.pid, all)]);
}
