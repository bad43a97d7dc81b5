// @module-tag slow
import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { parseEnv } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startBaton } from "../../support/baton.ts";
import { baton } from "../command.ts";
import { scratch } from "../scratch.ts";

function project(account = {}, files = {}) {
  const content = JSON.stringify({ secrets: {}, commands: [], targets: [], ...account });
  const cwd = scratch({ "account.json": content, ...files });
  const read = (file) => readFileSync(path.join(cwd, file), "utf8");
  const env = {
    BATON_WRANGLER: path.join(import.meta.dirname, "stand-in-wrangler.js"),
    STAND_IN_ACCOUNT: path.join(cwd, "account.json"),
    BATON_SECRET_KEY: "the-one-for-local-use-which-is-never-sent",
  };
  const deploy = async (...flags) => ({
    ...(await baton(["deploy", ...flags], { cwd, env })),
    ...JSON.parse(read("account.json")),
  });
  return { cwd, read, deploy };
}

test("sets both secrets once, keeps a private copy, and shows neither", async () => {
  const { cwd, read, deploy } = project();
  const first = await deploy("--name", "staging");
  const secret = expect.stringMatching(/^[0-9a-f]{64}$/);
  expect(first.secrets).toEqual({ BATON_ADMIN_KEY: secret, BATON_SECRET_KEY: secret });
  expect({ ...parseEnv(read(".env.staging")) }).toEqual(first.secrets);
  expect(statSync(path.join(cwd, ".env.staging")).mode & 0o777).toBe(0o600);
  expect(read(".gitignore")).toContain(".env.*");
  expect(JSON.stringify([first.stdout, first.stderr, first.commands])).not.toMatch(/[0-9a-f]{64}/);
  expect(first.commands.map((args) => args.at(-1))).toEqual(["staging", "staging", "staging"]);

  const second = await deploy("--name", "staging");
  expect([second.status, second.secrets, second.commands.length]).toEqual([0, first.secrets, 5]);
});

test.each([
  [{}, 0],
  [{ fails: "deploy" }, 1],
  [{ fails: "list" }, 1],
  [{ listing: "Not what was expected" }, 1],
])("the Worker's secret key is never replaced: %j", async (fault, status) => {
  const secrets = { BATON_SECRET_KEY: "the Worker's" };
  const files = { ".env.deployed": `BATON_SECRET_KEY=${"a".repeat(64)}` };
  expect(await project({ secrets, ...fault }, files).deploy()).toMatchObject({ status, secrets });
});

test("a new deployment gets a first tenant, which --env then reaches", async () => {
  const server = await startBaton();
  onTestFinished(server.close);
  const files = { ".env.deployed": `BATON_ADMIN_KEY=${server.admin.key}` };
  const { cwd, deploy } = project({ targets: ["example.com/*", server.url] }, files);
  expect((await deploy()).secrets.BATON_ADMIN_KEY).toBe(server.admin.key);
  const doctor = await baton(["doctor", "--env", "deployed"], { cwd });
  expect([doctor.status, doctor.stdout]).toEqual([0, expect.stringContaining("✓ Python")]);
});

test("the Worker fetches only public addresses, and its logs keep no query", () => {
  const config = readFileSync(path.join(import.meta.dirname, "../../../wrangler.toml"), "utf8");
  expect(config).toMatch(/^compatibility_flags = .*"global_fetch_strictly_public"/m);
  expect(config).toMatch(/^\[observability\][^[]*^redact_query_string = true/m);
});
