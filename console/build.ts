import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { digestOf } from "../scripts/build.js";
import { ROOT } from "../scripts/children.js";

const OUTPUT = path.join(ROOT, "src/router/console-files");
const STAMP = path.join(OUTPUT, "inputs.sha256");
const INPUTS = ["console", "client", "src/api", "package-lock.json"];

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

const digest = digestOf(INPUTS.map((input) => path.join(ROOT, input)));
if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== digest) {
  await build();
  writeFileSync(STAMP, digest);
}
