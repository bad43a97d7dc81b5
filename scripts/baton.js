#!/usr/bin/env node
// The `baton` command. Like launch.js, it starts on Node 20 and finds a newer one.
import { existsSync } from "node:fs";
import path from "node:path";
import { buildWorker } from "./build.js";
import { endWithNpm, ROOT, reportFailure, runCli } from "./children.js";
import { findNode, installDependencies } from "./toolchain.js";

const args = process.argv.slice(2);
await reportFailure(async () => {
  endWithNpm();
  const node = await findNode();
  const source = path.join(ROOT, "cli/main.ts");
  // Node runs no TypeScript from node_modules, so the package comes built.
  if (!existsSync(source)) return runCli(node, path.join(ROOT, "dist/cli/main.js"), args);
  await installDependencies(node);
  if (["dev", "start"].includes(args[0] ?? "")) await buildWorker(node);
  await runCli(node, source, args);
});
