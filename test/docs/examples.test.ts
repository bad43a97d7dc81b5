// @module-tag slow
// Follows the manual as a reader would: the tutorial, and then each guide in the tutorial's project.
import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { expect, test } from "vitest";
import { carryOut } from "../../cli/config/apply.ts";
import { plan } from "../../cli/config/plan.ts";
import { readConfig } from "../../cli/config/read.ts";
import { Baton } from "../../client/index.ts";
import { plainEnvironment } from "../cli/command.ts";
import { keyIn, ROOT, start } from "../cli/local/baton.ts";
import { scratch } from "../cli/scratch.ts";
import { python } from "../support/agents.ts";
import { type Example, examplesOf, markdownFiles } from "./pages.ts";
import { FILES, SECRETS, startStandIns } from "./stand-ins.ts";

const TUTORIAL = "docs/tutorial.md";
/** The first needs real models, and own-worker.test.ts follows the second. */
const NOT_FOLLOWED = ["quality", "functions"];
const GUIDES = markdownFiles().filter(
  (file) =>
    /^(README|docs\/[^/]+)\.md$/.test(file) &&
    file !== TUTORIAL &&
    !NOT_FOLLOWED.includes(path.basename(file, ".md")),
);

/** Any failure ends a script, and `npx baton` is this checkout's. */
const SHELL = `set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }
npx() { shift; node "$BATON_MAIN" "$@"; }`;

/** A project in which `baton` is this checkout's client, beside the packages that examples import. */
function newProject() {
  const project = scratch({
    "node_modules/baton/package.json": '{"type": "module", "exports": "./index.js"}',
    "node_modules/baton/index.js": `export * from ${JSON.stringify(`${ROOT}/client/index.ts`)};`,
  });
  for (const name of ["@modelcontextprotocol", "openai", "standardwebhooks", "zod"]) {
    symlinkSync(path.join(ROOT, "node_modules", name), path.join(project, "node_modules", name));
  }
  return project;
}

test("the code of the tutorial and the guides runs as it is written", async () => {
  const project = newProject();
  const { model, addresses } = await startStandIns();
  const env = { ...SECRETS, BATON_MAIN: path.join(ROOT, "cli/main.ts") };
  let baton: Baton;

  async function startServer() {
    const url = await start(project, ["--endpoint", model.url, "--model", "scripted"]).ready();
    baton = new Baton({ url, key: keyIn(project, "tenant") });
    addresses["http://127.0.0.1:8787"] = url;
    const keys = { BATON_KEY: keyIn(project, "tenant"), BATON_ADMIN_KEY: keyIn(project, "admin") };
    Object.assign(env, { BATON_URL: url, ...keys });
  }

  /** Points an example at the stand-ins. One that names any other address is not run. */
  function localized(code: string) {
    return code.replace(/https?:\/\/[^\s"'`]+/g, (url) => {
      const known = Object.keys(addresses).find((address) => url.startsWith(address));
      if (!known) throw new Error(`Give ${url} a stand-in, or mark its block not-run.`);
      return addresses[known] + url.slice(known.length);
    });
  }

  async function execute(cwd: string, command: string, ...args: string[]) {
    const running = promisify(execFile)(command, args, { cwd, env: plainEnvironment(env) });
    // The reader says yes to what is asked. A program that asks nothing may close its input first.
    running.child.stdin.on("error", () => {}).end("y\n");
    const { stdout } = await running.catch((error) => {
      throw new Error(`${error.stdout}\n${error.stderr}`);
    });
    // The API reports a failed run with a 200.
    expect(stdout).not.toMatch(/"status":"failed"|run\.failed/);
    return stdout;
  }

  async function runCell(code: string, everyServer: boolean) {
    const agent = everyServer ? "every-server" : "support";
    if (everyServer) await baton.agents.put(agent, { kind: "tools", model: "local" });
    const session = baton.session(crypto.randomUUID());
    const run = await session.run({ agent, input: "Go.", policy: "external" });
    await session.resume(run.id, { id: run.waiting_for[0].id, reply: python(code) });
    const { data } = await session.listEvents();
    expect(data.find(({ type }) => type === "cell.finished")).toMatchObject({ failed: false });
  }

  async function follow({ language, code, title, flags }: Example, cwd: string) {
    const isRun = !flags.includes("not-run");
    if (title) {
      writeFileSync(path.join(cwd, title), isRun ? localized(code) : code);
      const config = title === "baton.jsonc" && readConfig(path.join(cwd, title), env);
      // What `baton dev` does when the file is saved.
      if (config && isRun && baton) await carryOut(baton, await plan(baton, config, false));
    } else if (!isRun || ["text", "mermaid"].includes(language)) return;
    else if (flags.includes("server")) await startServer();
    else if (language === "sh") return execute(cwd, "bash", "-c", `${SHELL}\n${localized(code)}`);
    else if (language === "js")
      return execute(cwd, "node", "--input-type=module", "-e", localized(code));
    else if (language === "python") await runCell(code, flags.includes("every-server"));
    else if (language === "json") JSON.parse(code);
    else throw new Error("Give this block a title, or mark it not-run.");
  }

  async function read(page: string, cwd: string) {
    for (const example of examplesOf(page)) {
      const where = `${page}:\n${example.code}\n`;
      const printed = await follow(example, cwd).catch((cause) => {
        throw new Error(`${where}\n${cause.message}`, { cause });
      });
      if (example.output) expect(printed, where).toContain(example.output);
    }
  }

  await read(TUTORIAL, project);
  const twoAtOnce = pLimit(2);
  const outcomes = await Promise.allSettled(
    GUIDES.map((page) =>
      twoAtOnce(() => {
        const folder = path.join(project, path.basename(page, ".md"));
        mkdirSync(folder);
        symlinkSync(path.join(project, ".baton"), path.join(folder, ".baton"));
        for (const [name, text] of Object.entries(FILES))
          writeFileSync(path.join(folder, name), text);
        return read(page, folder);
      }),
    ),
  );
  expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual([]);
});
