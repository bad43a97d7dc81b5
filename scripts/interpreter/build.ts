// Builds the sealed Python into src/interpreter/image. docs/interpreter.md explains the steps.
import fs from "node:fs";
import path from "node:path";
import { cached, hashFiles, ROOT } from "./cache.ts";

const IMAGE = path.join(ROOT, "src/interpreter/image");
const STAMP = path.join(IMAGE, "inputs.txt");
const PYTHON = "src/interpreter/python/_baton";

const scripts = (...names: string[]) => names.map((name) => `scripts/interpreter/${name}`);
const packages = (...names: string[]) => names.map((name) => `node_modules/${name}/package.json`);

const sources = fs
  .readdirSync(path.join(ROOT, PYTHON))
  .filter((file) => file.endsWith(".py"))
  .sort()
  .map((file) => `${PYTHON}/${file}`);
const hookInputs = [...scripts("hooks.ts"), ...packages("pyodide", "binaryen")];
const codeInputs = [
  ...scripts("instrument.ts", "fuel.ts", "marks.ts", "rewrite.ts", "functions.ts", "binary.ts"),
  "src/interpreter/limits.ts",
  ...hookInputs,
];
const libraryInputs = [
  ...scripts("library.ts", "time-zones.ts"),
  ...packages("pyodide", "moment-timezone"),
];
const snapshotInputs = [
  ...scripts("snapshot.ts"),
  "src/interpreter/layout.ts",
  ...sources,
  ...libraryInputs,
];
const glueInputs = [...scripts("glue.ts", "swap.wat", "suspend.wat"), ...codeInputs];

const read = (folder: string, file: string) => fs.readFileSync(path.join(folder, file));

// Each step is imported only if it has to run: Binaryen alone takes a second to load.
async function build(): Promise<string[]> {
  const hooks = await cached("hooks", hookInputs, async () => ({
    "python.wasm": (await import("./hooks.ts")).hookPython(),
  }));
  const code = await cached("code", codeInputs, async () => ({
    "python.wasm": (await import("./instrument.ts")).instrument(read(hooks, "python.wasm")),
  }));
  const library = await cached("library", libraryInputs, async () =>
    (await import("./library.ts")).buildLibrary(),
  );
  const snapshot = await cached("snapshot", snapshotInputs, async () =>
    (await import("./snapshot.ts")).takeSnapshot(sources, library),
  );
  const glue = await cached("glue", glueInputs, async () =>
    (await import("./glue.ts")).buildGlue(),
  );
  return [code, library, snapshot, glue];
}

const stamp = hashFiles([...glueInputs, ...snapshotInputs]);
if (!fs.existsSync(STAMP) || fs.readFileSync(STAMP, "utf8") !== stamp) {
  const folders = await build();
  fs.rmSync(IMAGE, { recursive: true, force: true });
  for (const folder of folders) fs.cpSync(folder, IMAGE, { recursive: true });
  fs.writeFileSync(STAMP, stamp);
}
