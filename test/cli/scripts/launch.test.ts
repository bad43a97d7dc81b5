import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { digestOf } from "../../../scripts/build.js";
import { ROOT, run } from "../../../scripts/children.js";
import { isNewEnough, matchesLockfile } from "../../../scripts/toolchain.js";
import { scratch } from "../scratch.ts";

test("Node is new enough from 22.19", () => {
  const versions = ["20.20.2", "22.2.0", "22.18.9", "22.19.0", "22.100.0", "24.0.0", "100.0.0"];
  expect(versions.filter(isNewEnough)).toEqual(versions.slice(3));
});

test("dependencies are installed when one is missing or has another version", () => {
  const wanted = { "": {}, a: { version: "2" }, gpu: { version: "1", optional: true } };
  const matches = (installed?: object) =>
    matchesLockfile(
      scratch({
        "package-lock.json": JSON.stringify({ packages: wanted }),
        ...(installed && {
          "node_modules/.package-lock.json": JSON.stringify({ packages: installed }),
        }),
      }),
    );
  expect(matches({ a: { version: "2" } })).toBe(true);
  expect([matches(), matches({}), matches({ a: { version: "1" } })]).toEqual([false, false, false]);
});

test("a build's digest changes with any file's content or name, and only then", () => {
  const folder = scratch({ "deep/a.ts": "1" });
  const file = path.join(folder, "deep/a.ts");
  const first = digestOf([folder]);
  writeFileSync(file, "2");
  expect(digestOf([folder])).not.toBe(first);
  writeFileSync(file, "1");
  expect(digestOf([folder])).toBe(first);
  renameSync(file, `${file}x`);
  expect(digestOf([folder])).not.toBe(first);
});

test("a child's exit code or signal becomes the launcher's status", async () => {
  const node = (code: string) => run(process.execPath, ["-e", code]);
  await expect(node("process.exit(7)")).rejects.toMatchObject({ status: 7 });
  await expect(node("process.kill(process.pid, 'SIGTERM')")).rejects.toMatchObject({ status: 143 });
});

test("on too old a Node, the installed command takes a newer one, or says what to install", () => {
  const installed = scratch({
    "package.json": '{"type": "module"}',
    "dist/cli/main.js": "console.log(process.argv[2], process.versions.node)",
    "old.js": 'Object.defineProperty(process.versions, "node", { value: "20.0.0" })',
  });
  cpSync(path.join(ROOT, "scripts"), path.join(installed, "scripts"), { recursive: true });
  const args = ["--import", "./old.js", "scripts/baton.js", "doctor"];
  const baton = () =>
    spawnSync(process.execPath, args, { cwd: installed, env: { PATH: "" }, encoding: "utf8" });
  expect(baton()).toMatchObject({ status: 1, stderr: expect.stringContaining("needs Node 22.19") });

  mkdirSync(path.join(installed, ".cache/node/bin"), { recursive: true });
  symlinkSync(process.execPath, path.join(installed, ".cache/node/bin/node"));
  expect(baton()).toMatchObject({ status: 0, stdout: `doctor ${process.versions.node}\n` });
});
