import { createHash } from "node:crypto";
import { existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

const ROOT = path.resolve(import.meta.dirname, "..");
const OUTPUT = path.join(ROOT, "src/router/console-files");
const STAMP = path.join(OUTPUT, "inputs.sha256");
const INPUTS = ["{console,client,src/api}/**/*.*", "package*.json"];

function digestOfInputs(): string {
  const hash = createHash("sha256");
  for (const file of globSync(INPUTS, { cwd: ROOT }).sort()) {
    hash.update(`${file}\0`).update(readFileSync(path.join(ROOT, file)));
  }
  return hash.digest("hex");
}

async function build(): Promise<void> {
  const esbuild = await import("esbuild");
  const { outputFiles } = await esbuild.build({
    absWorkingDir: import.meta.dirname,
    entryPoints: [
      { in: "main.tsx", out: "main" },
      { in: "styles/main.css", out: "main" },
      "index.html",
      "icon.svg",
    ],
    loader: { ".html": "copy", ".svg": "copy" },
    // Said here, since esbuild ignores a tsconfig.json under node_modules.
    jsx: "automatic",
    jsxImportSource: "preact",
    target: "es2023",
    format: "esm",
    bundle: true,
    minify: true,
    outdir: OUTPUT,
    write: false,
  });
  mkdirSync(OUTPUT, { recursive: true });
  // The Worker's bundler takes a file that ends in .bin as bytes.
  for (const file of outputFiles) writeFileSync(`${file.path}.bin`, file.contents);
}

const digest = digestOfInputs();
if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== digest) {
  await build();
  writeFileSync(STAMP, digest);
}
