// Writes docs/reference from the schemas and the CLI. With --check, only says if it has drifted.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { ROOT } from "../../cli/root.ts";
import { PAGES } from "./pages.ts";

const NOTICE = "<!-- Written by `npm run docs`. Edit the schemas or scripts/reference instead. -->";

const folder = path.join(ROOT, "docs/reference");
for (const [name, paragraphs] of Object.entries(PAGES)) {
  const file = path.join(folder, `${name}.md`);
  const text = `${[NOTICE, ...paragraphs()].filter(Boolean).join("\n\n")}\n`;
  if (existsSync(file) && readFileSync(file, "utf8") === text) continue;
  if (process.argv.includes("--check")) {
    console.error(`docs/reference/${name}.md is out of date. Run: npm run docs`);
    process.exitCode = 1;
  } else {
    mkdirSync(folder, { recursive: true });
    writeFileSync(file, text);
  }
}
