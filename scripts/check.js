import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { buildAssets } from "./build.js";
import { CACHE, Failure, ROOT, run } from "./children.js";
import { scriptOf } from "./toolchain.js";

const PYTHON_TOOLS = ["ruff==0.17.8", "mypy==2.5.0"];

/**
 * Runs every check, so that one run shows all that is wrong.
 * @param {string} node
 */
export async function check(node) {
  await buildAssets(node);
  const python = await pythonWithTools();
  const tsc = scriptOf("typescript", "tsc");
  /** @type {Record<string, [string, string[]]>} */
  const checks = {
    Biome: [node, [scriptOf("@biomejs/biome", "biome"), "check", "--error-on-warnings"]],
    "tsc (Worker)": [node, [tsc, "-p", "src"]],
    "tsc (Node)": [node, [tsc, "-p", "."]],
    "tsc (client)": [node, [tsc, "-p", "client", "--noEmit"]],
    "tsc (console)": [node, [tsc, "-p", "console"]],
    "tsc (the support desk)": [node, [tsc, "-p", "examples/support-desk/page"]],
    "tsc (the benchmark's floor)": [node, [tsc, "-p", "bench/floor"]],
    "The reference pages": [node, ["scripts/reference/main.ts", "--check"]],
    "Ruff (lint)": [python, ["-m", "ruff", "check", "--no-cache"]],
    "Ruff (format)": [python, ["-m", "ruff", "format", "--no-cache", "--check"]],
    mypy: [python, ["-m", "mypy", "--strict", "--cache-dir", ".cache/mypy", ...pythonSources()]],
  };
  const failed = [];
  for (const [name, [command, args]] of Object.entries(checks)) {
    console.error(`\n== ${name}`);
    try {
      await run(command, args);
    } catch (error) {
      const interrupted = !(error instanceof Failure) || error.status > 128;
      if (interrupted) throw error;
      failed.push(name);
    }
  }
  if (failed.length > 0) throw new Failure(`\nFailed: ${failed.join(", ")}`);
}

function pythonSources() {
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py", "*.pyi"];
  return execFileSync("git", [...args, ":!test", ":!training"], { cwd: ROOT, encoding: "utf8" })
    .split("\0")
    .filter(Boolean);
}

async function pythonWithTools() {
  const venv = path.join(CACHE, "checks");
  const windows = process.platform === "win32";
  const python = path.join(venv, windows ? "Scripts/python.exe" : "bin/python");
  const stamp = path.join(venv, "tools.txt");
  const wanted = PYTHON_TOOLS.join("\n");
  if (existsSync(python) && existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) {
    return python;
  }
  console.error("Installing Ruff and mypy into .cache/checks.");
  await run(windows ? "python" : "python3", ["-m", "venv", "--clear", venv]);
  await run(python, ["-m", "pip", "install", "--quiet", ...PYTHON_TOOLS]);
  writeFileSync(stamp, wanted);
  return python;
}
