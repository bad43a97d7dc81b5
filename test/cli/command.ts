import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { CLI } from "../support/before-all-files.ts";
import { scratch } from "./scratch.ts";

const ON_A_TERMINAL =
  "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

/** The environment of a user who has set nothing for Baton, npm or colours. */
export function plainEnvironment(env = {}) {
  const own = /^(npm_|BATON_(URL|\w*KEY)$|FORCE_COLOR)/;
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !own.test(name))),
    ...env,
  };
}

/**
 * Runs `baton` to its end. With `terminal`, it runs on one, and that list of [prompt, keys] says
 * what the user types.
 */
export async function baton(args, { cwd = scratch(), env, input, terminal } = {}) {
  const words = [process.execPath, CLI, ...args];
  const [command, ...rest] = terminal ? ["python3", "-c", ON_A_TERMINAL, ...words] : words;
  const child = spawn(command, rest, { cwd, env: plainEnvironment({ TERM: "xterm", ...env }) });
  onTestFinished(() => void child.kill());
  const result = { stdout: "", stderr: "" };
  const typing = [...(terminal ?? [])];
  let read = 0;
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      result[name] += text;
      if (typing.length === 0 || !result.stdout.includes(typing[0][0], read)) return;
      read = result.stdout.length;
      child.stdin.write(typing.shift()[1]);
    });
  }
  if (!terminal) child.stdin.end(input);
  const [status] = await once(child, "close");
  return { status, ...result };
}

/** `baton`, with a tenant's address in its environment. */
export function batonAs(server, tenant) {
  const env = { BATON_URL: server.url, BATON_KEY: tenant.key };
  return (args, options = {}) => baton(args, { ...options, env: { ...env, ...options.env } });
}
