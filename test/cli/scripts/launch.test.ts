import { renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { digestOf } from "../../../scripts/build.js";
import { run } from "../../../scripts/children.js";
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
