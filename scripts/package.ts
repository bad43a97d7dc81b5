// Writes what the package ships beside dist/worker.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import { experimental_readRawConfig } from "wrangler";
import { jsonSchema } from "../cli/config/schema.ts";
import { ROOT } from "./children.js";
import { scriptOf } from "./toolchain.js";

const dist = (name: string) => path.join(ROOT, "dist", name);
const writeJson = (name: string, value: object) =>
  writeFileSync(dist(name), `${JSON.stringify(value, null, 2)}\n`);

for (const folder of ["cli", "client", "types"])
  rmSync(dist(folder), { recursive: true, force: true });

const shared = { absWorkingDir: ROOT, bundle: true, format: "esm", packages: "external" } as const;
await build({ ...shared, entryPoints: ["client/index.ts"], outdir: dist("client") });
await build({
  ...shared,
  entryPoints: ["cli/main.ts"],
  outdir: dist("cli"),
  platform: "node",
  splitting: true,
});
const tsc = (args: string) =>
  execFileSync(process.execPath, [scriptOf("typescript", "tsc"), ...args.split(" ")], {
    cwd: ROOT,
    stdio: "inherit",
  });
tsc("-p client");
// The types of baton/worker. They name nothing of the Worker's insides, which are left unread.
tsc(
  "src/worker.ts src/sources/function-tools.ts src/api/worker-models.ts --ignoreConfig --noResolve --noCheck --declaration --emitDeclarationOnly --rootDir . --outDir dist/types",
);

writeJson("baton.schema.json", jsonSchema());

// The same Worker as wrangler.toml's, from the bundle in place of the source.
const { rawConfig } = experimental_readRawConfig({ config: path.join(ROOT, "wrangler.toml") });
writeJson("wrangler.json", {
  ...rawConfig,
  build: undefined,
  main: "worker/index.js",
  no_bundle: true,
  find_additional_modules: true,
});
