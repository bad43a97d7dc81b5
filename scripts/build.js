import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { ROOT, run } from "./children.js";
import { scriptOf } from "./toolchain.js";

const INPUTS = ["src", "wrangler.toml", "package-lock.json", "tsconfig.base.json"];
const BUNDLE = path.join(ROOT, "dist/worker");
const STAMP = path.join(BUNDLE, "inputs.sha256");

/**
 * Makes the generated files that the Worker's source imports. wrangler.toml runs this too.
 * @param {string} node
 */
export async function buildAssets(node) {
  await run(node, ["scripts/interpreter/build.ts"]);
  await run(node, ["console/build.ts"]);
  await run(node, ["scripts/pdf-reader.ts"]);
}

/** @param {string} node */
export async function buildPackage(node) {
  await buildWorker(node);
  await run(node, ["scripts/package.ts"]);
}

/**
 * Writes to dist/worker what `wrangler deploy` would upload, unless it is there already.
 * @param {string} node
 */
export async function buildWorker(node) {
  await buildAssets(node);
  const digest = digestOf(INPUTS.map((input) => path.join(ROOT, input)));
  if (existsSync(STAMP) && readFileSync(STAMP, "utf8") === digest) return;

  console.error("Building the Worker.");
  // Wrangler names assets by their content, so old ones would pile up and be served.
  rmSync(BUNDLE, { recursive: true, force: true });
  await dryRun(node, ["--outdir", BUNDLE], "ignore");
  writeFileSync(STAMP, digest);
}

/**
 * @param {string} node
 * @param {string[]} args
 * @param {"ignore" | "inherit"} stdout
 */
export function dryRun(node, args, stdout) {
  return run(node, [scriptOf("wrangler"), "deploy", "--dry-run", ...args], {
    env: { ...process.env, WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true" },
    stdio: ["ignore", stdout, "inherit"],
  });
}

/** @param {string[]} inputs Files and folders. */
export function digestOf(inputs) {
  const hash = createHash("sha256");
  for (const file of inputs.flatMap(filesUnder).sort()) {
    const content = readFileSync(file);
    hash.update(`${path.relative(ROOT, file)}\0${content.length}\0`).update(content);
  }
  return hash.digest("hex");
}

/** @param {string} input */
function filesUnder(input) {
  if (statSync(input).isFile()) return [input];
  return readdirSync(input, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name));
}
