import fs from "node:fs";
import path from "node:path";
import binaryen from "binaryen";
import { readPyodideFile } from "./cache.ts";
import { importMarksMemory, markWrite, SPARE_LOCALS } from "./marks.ts";
import { rewriteFunctions } from "./rewrite.ts";

const { Features } = binaryen;
const FEATURES =
  Features.SIMD128 |
  Features.MultiMemory |
  Features.ReferenceTypes |
  Features.BulkMemory |
  Features.BulkMemoryOpt;

/** The small wasm modules that stand beside CPython's. */
export function buildGlue(): Record<string, Uint8Array> {
  return {
    "swap.wasm": assemble("swap.wat"),
    "suspend.wasm": assemble("suspend.wat"),
    "trampoline.wasm": importMarksMemory(
      rewriteFunctions(extractTrampoline(), Object.values(SPARE_LOCALS), markWrite),
    ),
  };
}

function assemble(file: string): Uint8Array {
  const module = binaryen.parseText(fs.readFileSync(path.join(import.meta.dirname, file), "utf8"));
  module.setFeatures(FEATURES);
  if (!module.validate()) throw new Error(`${file} is not valid`);
  return module.emitBinary();
}

/** Pyodide keeps this module as hex in its JavaScript, to be compiled at run time. */
function extractTrampoline(): Uint8Array {
  const script = readPyodideFile("pyodide.asm.mjs").toString();
  const hex = script.match(/getWasmTrampolineModule\(\)\{[^"]*"([0-9a-f]+)"/)?.[1];
  if (!hex) throw new Error("This Pyodide keeps its trampoline elsewhere: see docs/interpreter.md");
  return Buffer.from(hex, "hex");
}
