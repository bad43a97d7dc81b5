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
const fuelInputs = [...scripts("fuel.ts"), ...packages("pyodide", "binaryen")];
const glueInputs = [...scripts("glue.ts", "compare.wat", "suspend.wat"), ...packages("pyodide")];
const libraryInputs = [
  ...scripts("library.ts", "time-zones.ts"),
  ...packages("pyodide", "moment-timezone"),
];
const snapshotInputs = [...scripts("snapshot.ts"), ...sources, ...libraryInputs];

// Each step is imported only if it has to run: Binaryen alone takes a second to load.
async function build(): Promise<string[]> {
  const fuel = await cached("fuel", fuelInputs, async () => ({
    "python.wasm": (await import("./fuel.ts")).meterPython(),
  }));
  const glue = await cached("glue", glueInputs, async () =>
    (await import("./glue.ts")).buildGlue(),
  );
  const library = await cached("library", libraryInputs, async () =>
    (await import("./library.ts")).buildLibrary(),
  );
  const snapshot = await cached("snapshot", snapshotInputs, async () =>
    (await import("./snapshot.ts")).takeSnapshot(sources, library),
  );
  return [fuel, glue, library, snapshot];
}

const stamp = hashFiles([...fuelInputs, ...glueInputs, ...snapshotInputs]);
if (!fs.existsSync(STAMP) || fs.readFileSync(STAMP, "utf8") !== stamp) {
  const folders = await build();
  fs.rmSync(IMAGE, { recursive: true, force: true });
  for (const folder of folders) fs.cpSync(folder, IMAGE, { recursive: true });
  fs.writeFileSync(STAMP, stamp);
}
