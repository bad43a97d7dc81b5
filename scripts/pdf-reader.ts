// PDF.js has no limits of its own, and no way to stop it in the middle of a page. So the Worker gets
// a copy that reports its work to a `meter`, which can throw. See src/runs/files/pdf.ts.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { ROOT } from "./children.js";

const OUTPUT = path.join(ROOT, "src/runs/files/metered-pdfjs.mjs");

const ADDITIONS: [anchor: string, addedAfter: string][] = [
  // Every decoder grows its output here.
  ["let n=this.minBufferLength;for(;n<e;)n*=2;", "meter.inflate(n-t.byteLength);"],
  // All but this one, which PDF.js falls back from if it throws.
  ["await this.stream.asyncGetBytes()||this.stream.getBytes();try{", "throw Error();"],
  // Every byte that is parsed, of objects, content and character maps.
  ["this.beginInlineImagePos=-1}nextChar(){", "if(--meter.unreported<0)meter.parse();"],
  // A page, or a form within one. Forms that draw each other multiply.
  ["prevRefs:f=null,intersector:m=null}){", "meter.draw();"],
];

let code = readFileSync(fileURLToPath(import.meta.resolve("unpdf/pdfjs")), "utf8");
for (const [anchor, added] of ADDITIONS) {
  const parts = code.split(anchor);
  if (parts.length !== 2) {
    throw new Error(`PDF.js has changed. In scripts/pdf-reader.ts, replace the anchor ${anchor}`);
  }
  code = parts.join(anchor + added);
}
code = `// Changed by Baton: calls to meter are added.\nexport const meter = {};\n${code}`;
if (!existsSync(OUTPUT) || readFileSync(OUTPUT, "utf8") !== code) writeFileSync(OUTPUT, code);
