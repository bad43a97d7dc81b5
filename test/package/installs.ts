// Installs the package in empty folders, from npm pack's file and from a git URL, and does in each
// what a new user would. It takes minutes, so `npm test` does not call it. See CONTRIBUTING.md.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { ROOT } from "../../scripts/children.js";
import { scriptOf } from "../../scripts/toolchain.js";
import { ORDERS, serveOrders, useOrders } from "../examples/orders.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

const CELL = 'final_answer(load_server("filesystem").read_text_file(path="shop.json"))';

const USES_THE_CLIENT = `import { Baton, type Run } from "baton";
const [url = "", key = ""] = (globalThis as any).process.argv.slice(2);
const session = new Baton({ url, key }).session("typed");
const run: Run = await session.run({ agent: "my-agent", input: "Where is the shop?" });
// @ts-expect-error: a run needs an agent
() => session.run({ input: "" });
console.log(run.output);
`;

const USES_THE_TYPES = `import { tool } from "baton/worker";
import * as z from "zod";
const fields = { name: "a", description: "b", input: z.object({ id: z.int().default(1) }) };
tool({ ...fields, run: ({ id }, { env, session }) => env.DB.prepare(session).bind(id.toFixed()) });
// @ts-expect-error: an id is a number
tool({ ...fields, run: ({ id }) => id.trim() });
// @ts-expect-error: there is no such binding
tool({ ...fields, run: (_, { env }) => env.KV });
`;

const TSC = [scriptOf("typescript", "tsc"), "--noEmit", "--strict", "--module", "nodenext"];

const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(BATON_|npm_(?!config_))/.test(name)),
  ),
  NODE_LLAMA_CPP_SKIP_DOWNLOAD: "true",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_HIDE_BANNER: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  npm_config_local_prefix: undefined,
};

async function sh(cwd, command, ...args) {
  return (await promisify(execFile)(command, args, { cwd, env })).stdout;
}

async function packedFile(folder) {
  await sh(ROOT, "npm", "pack", "--pack-destination", folder);
  const { name, version } = JSON.parse(readFileSync(path.join(ROOT, "package.json"), "utf8"));
  return path.join(folder, `${name}-${version}.tgz`);
}

/** A repository of the working tree as it is, committed or not, with nothing built. */
async function gitUrl(folder) {
  const repository = path.join(folder, "repository");
  const listed = await sh(
    ROOT,
    "git",
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  );
  for (const file of listed
    .split("\0")
    .filter((file) => file && existsSync(path.join(ROOT, file)))) {
    cpSync(path.join(ROOT, file), path.join(repository, file));
  }
  const git = (...args) =>
    sh(repository, "git", "-c", "user.name=test", "-c", "user.email=", ...args);
  await git("init", "--quiet");
  await git("add", "--all");
  await git("commit", "--quiet", "--no-gpg-sign", "--message", "The working tree");
  return `git+${pathToFileURL(repository)}`;
}

async function tryAsUser(cwd, source, model) {
  mkdirSync(cwd);
  writeFileSync(path.join(cwd, "package.json"), '{"type": "module"}');
  await sh(cwd, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", source);
  const bin = path.join(cwd, "node_modules/.bin/baton");
  await sh(cwd, bin, "init");
  const [, schema] = /"\$schema": "(.+)"/.exec(readFileSync(path.join(cwd, "baton.jsonc"), "utf8"));
  assert.ok(JSON.parse(readFileSync(path.join(cwd, schema), "utf8")).properties.agents);

  const flags = ["--port", "0", "--endpoint", model.url, "--model", "scripted"];
  const dev = spawn(bin, ["dev", ...flags], { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(dev, "close");
  try {
    const url = await readyAt(dev);
    assert.match(await sh(cwd, bin, "run", "my-agent", "Where is the shop?"), /Galway/);
    const checks = await sh(cwd, bin, "doctor");
    assert.match(checks, /✓ Python: a cell called filesystem/);
    assert.match(checks, /✓ endpoint local-embeddings: \d+ of 23 tools can be found by meaning/);
    assert.match(await (await fetch(url)).text(), /<title>/);

    writeFileSync(path.join(cwd, "app.ts"), USES_THE_CLIENT);
    await sh(cwd, process.execPath, ...TSC, "app.ts");
    const key = readFileSync(path.join(cwd, ".baton/tenant.key"), "utf8");
    assert.match(await sh(cwd, process.execPath, "app.ts", url, key), /Galway/);
  } finally {
    dev.kill();
    await ended;
  }
  assert.match(await sh(cwd, bin, "deploy", "--dry-run"), /python\.wasm[\s\S]+env\.SESSION/);
}

/** Copies examples/orders into the project, checks its types, and runs what Wrangler builds of it. */
async function tryOwnWorker(project) {
  const cwd = path.join(project, "orders");
  const bin = (name) => path.join(project, "node_modules/.bin", name);
  cpSync(ORDERS, cwd, { recursive: true, filter: (file) => !path.basename(file).startsWith(".") });
  writeFileSync(path.join(cwd, "types.ts"), USES_THE_TYPES);
  const files = ["worker.ts", "types.ts", "worker-configuration.d.ts"];
  await Promise.all([
    sh(cwd, bin("wrangler"), "deploy", "--dry-run", "--outdir", "built"),
    sh(cwd, bin("wrangler"), "types").then(() =>
      sh(cwd, process.execPath, ...TSC, "--lib", "esnext", "--skipLibCheck", ...files),
    ),
  ]);
  const worker = serveOrders(path.join(cwd, "built/worker.js"));
  const apply = (own) =>
    promisify(execFile)(bin("baton"), ["apply"], { cwd, env: { ...env, ...own } });
  await useOrders(worker, apply).finally(() => worker.dispose());
}

function readyAt(dev) {
  return new Promise((resolve, reject) => {
    let output = "";
    dev.stdout.on("data", (text) => {
      output += text;
      const [, url] = /ready at (\S+)/.exec(output) ?? [];
      if (url) resolve(url);
    });
    dev.on("close", () => reject(new Error(`baton dev ended:\n${output}`)));
  });
}

const folder = mkdtempSync(path.join(tmpdir(), "baton-package-"));
const model = await startScriptedModel([`\`\`\`python\n${CELL}\n\`\`\``]);
const sources = { file: packedFile, git: gitUrl };
try {
  // Side by side, since an install mostly waits for the network.
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sources);
  const tries = names.map(async (name) => {
    const cwd = path.join(folder, name);
    await tryAsUser(cwd, await sources[name](folder), model);
    await tryOwnWorker(cwd);
    rmSync(cwd, { recursive: true });
    console.log(`The package works when installed from a ${name} source.`);
  });
  await Promise.allSettled(tries);
  await Promise.all(tries);
} finally {
  await model.close();
  rmSync(folder, { recursive: true, force: true });
}
