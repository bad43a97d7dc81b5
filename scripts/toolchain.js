import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { CACHE, Failure, ROOT, run } from "./children.js";

const OLDEST_NODE = "22.19";

/** @param {string} version Such as `22.19.0`. */
export function isNewEnough(version) {
  return version.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0;
}

/** The path of a Node that is new enough. It also goes first on the PATH, for every child. */
export async function findNode() {
  const node = isNewEnough(process.versions.node) ? process.execPath : await condaNode();
  process.env.PATH = path.dirname(node) + path.delimiter + process.env.PATH;
  return node;
}

async function condaNode() {
  const prefix = path.join(CACHE, "node");
  const node = path.join(prefix, process.platform === "win32" ? "node.exe" : "bin/node");
  const installed = spawnSync(node, ["-p", "process.versions.node"], { encoding: "utf8" });
  if (installed.status === 0 && isNewEnough(installed.stdout.trim())) return node;

  const need = `Baton needs Node ${OLDEST_NODE} or newer, and this is ${process.versions.node}`;
  if (spawnSync("micromamba", ["--version"]).error) {
    throw new Failure(`${need}: install it from https://nodejs.org and run this again.`);
  }
  console.error(`${need}. Taking conda-forge's into .cache/node.`);
  rmSync(prefix, { recursive: true, force: true });
  const channel = ["--override-channels", "-c", "conda-forge"];
  await run("micromamba", [
    "create",
    "-qy",
    "-p",
    prefix,
    ...channel,
    `nodejs>=${OLDEST_NODE},<23`,
  ]);
  return node;
}

/** @param {string} node */
export async function installDependencies(node) {
  const modules = lstatSync(path.join(ROOT, "node_modules"), { throwIfNoEntry: false });
  // A linked folder belongs to another checkout, and `npm ci` would empty it.
  if (modules?.isSymbolicLink() || matchesLockfile(ROOT)) return;
  console.error("Installing dependencies. It takes a minute or two.");
  const args = ["ci", "--include=dev", "--no-audit", "--no-fund"];
  // Without the setting, a platform with no prebuilt llama.cpp would compile it here.
  const env = { ...process.env, NODE_LLAMA_CPP_SKIP_DOWNLOAD: "true" };
  const npm = process.env.npm_execpath;
  if (npm?.endsWith("npm-cli.js")) await run(node, [npm, ...args], { env });
  else await run("npm", args, { env });
}

/**
 * Whether the lockfile's packages are what npm recorded at the end of its last install.
 * @param {string} root
 */
export function matchesLockfile(root) {
  const record = path.join(root, "node_modules/.package-lock.json");
  if (!existsSync(record)) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn(path.join(root, "package-lock.json"))).every(
    ([place, { version, optional }]) =>
      place === "" || (place in installed ? installed[place]?.version === version : optional),
  );
}

/**
 * @param {string} lockfile
 * @returns {Record<string, {version?: string, optional?: boolean}>}
 */
function packagesIn(lockfile) {
  return JSON.parse(readFileSync(lockfile, "utf8")).packages;
}

/**
 * The script behind a dependency's command. Unlike node_modules/.bin, it runs on Windows too.
 * @param {string} dependency
 * @param {string} [command]
 */
export function scriptOf(dependency, command = dependency) {
  const folder = path.join(ROOT, "node_modules", dependency);
  const { bin } = JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8"));
  return path.join(folder, bin[command]);
}
