// PDF.js has no limits of its own, and no way to stop it in the middle of a page. So the Worker gets
// a copy that reports its work to a `meter`, which can throw. See src/runs/files/pdf.ts.
// Nothing outside the library can do this: a Worker has no thread to end, its timers do not fire
// while it computes, and only parsing a PDF shows how much work it holds.
//
// Each anchor must occur exactly once and hold every minified name that its addition uses, so that
// an upgrade of unpdf which moves one fails the build.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { ROOT } from "./children.js";

const OUTPUT = path.join(ROOT, "src/runs/files/metered-pdfjs.mjs");

const ADDITIONS: [anchor: string, addedAfter: string][] = [
  // `DecodeStream.ensureBuffer`, where PDF.js's own decoders grow their output.
  ["return t;let n=this.minBufferLength;for(;n<e;)n*=2;", "meter.inflate(n-t.byteLength);"],
  // The platform's `DecompressionStream` has no meter. If it throws, PDF.js uses its own decoder.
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
