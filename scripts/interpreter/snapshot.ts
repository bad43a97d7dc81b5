import fs from "node:fs";
import path from "node:path";
import { brotliCompressSync, constants } from "node:zlib";
import { loadPyodide, type PyodideAPI } from "pyodide";
import { type Layout, SYSTEM_PAGE as PAGE } from "../../src/interpreter/layout.ts";
import { ROOT, readPyodideFile } from "./cache.ts";

const STACK_BYTES = 2 ** 20;
/** Zeros for a small cell to allocate in, since it parks in less room within the image. */
const HEADROOM_BYTES = 2 ** 18;
const BLOCK_BYTES = 2 ** 20;
/** The next quality saves a tenth more, and takes ten times as long. */
const BROTLI = { [constants.BROTLI_PARAM_QUALITY]: 9 };

interface Exports {
  memory: { buffer: ArrayBuffer };
  __stack_low: { value: number };
  __stack_pointer: { value: number };
  _PyRuntime: { value: number };
  _PyEM_EMSCRIPTEN_TRAMPOLINE_OFFSET: { value: number };
  emscripten_stack_set_limits(high: number, low: number): void;
  emscripten_get_sbrk_ptr(): number;
  sbrk(bytes: number): number;
  malloc(bytes: number): number;
  free(address: number): void;
  PyRun_SimpleString(address: number): number;
}

// Node has WebAssembly, but only the DOM's and the Worker's type libraries describe it.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Exports };
};

const roundUp = (value: number) => Math.ceil(value / PAGE) * PAGE;
const bytesOf = (python: Exports) => Buffer.from(python.memory.buffer);
const stackTop = (python: Exports) => roundUp(python.__stack_low.value + STACK_BYTES);

/** Boots CPython, loads the driver, and returns its memory as the image that cells start from. */
export async function takeSnapshot(
  sources: string[],
  library: string,
): Promise<Record<string, Uint8Array>> {
  const { pyodide, python } = await boot();
  pyodide.FS.mkdirTree("_baton");
  for (const file of sources) {
    pyodide.FS.writeFile(`_baton/${path.basename(file)}`, fs.readFileSync(path.join(ROOT, file)));
  }
  for (const file of fs.readdirSync(library)) {
    pyodide.FS.writeFile(file, fs.readFileSync(path.join(library, file)));
  }
  // Not runPython: the image must hold no references to JavaScript objects.
  if (python.PyRun_SimpleString(allocate(python, "import _baton.seal; _baton.seal.seal()"))) {
    throw new Error("The Python driver failed to load; its traceback is above.");
  }
  const entry = allocate(python, "__run_cell__()");
  plugHeapHoles(python);

  const memory = bytesOf(python);
  const trampolineOffset = memory.readUInt32LE(python._PyEM_EMSCRIPTEN_TRAMPOLINE_OFFSET.value);
  const size = roundUp(python.sbrk(0)) + HEADROOM_BYTES;
  memory.fill(0, python.__stack_low.value, python.__stack_pointer.value);
  const blocks = compressInBlocks(memory.subarray(0, size));
  const layout: Layout = {
    size,
    blocks: blocks.map(({ length }) => length),
    entry,
    stackLow: python.__stack_low.value,
    stackHigh: stackTop(python),
    stackPointer: python.__stack_pointer.value,
    trampolineSlot: memory.readUInt32LE(python._PyRuntime.value + trampolineOffset),
  };
  return {
    "memory.bin": Buffer.concat(blocks),
    "layout.bin": Buffer.from(JSON.stringify(layout)),
  };
}

function compressInBlocks(image: Buffer): Buffer[] {
  return Array.from({ length: Math.ceil(image.length / BLOCK_BYTES) }, (_, at) =>
    brotliCompressSync(image.subarray(at * BLOCK_BYTES, (at + 1) * BLOCK_BYTES), {
      params: BROTLI,
    }),
  );
}

async function boot(): Promise<{ pyodide: PyodideAPI; python: Exports }> {
  const { default: createModule } = await import(import.meta.resolve("pyodide/pyodide.asm.mjs"));
  const { promise: exports, resolve } = Promise.withResolvers<Exports>();

  function instantiateWasm(imports: { env: object }, done: (...made: object[]) => void) {
    const error = Symbol("error");
    Object.assign(imports.env, {
      Jsv_GetError_import: () => error,
      JsvError_Check: (value: unknown) => value === error,
    });
    const module = new WebAssembly.Module(readPyodideFile("pyodide.asm.wasm"));
    const instance = new WebAssembly.Instance(module, imports);
    shrinkStack(instance.exports);
    resolve(instance.exports);
    done(instance, module);
    return {};
  }

  const pyodide = await loadPyodide({
    // Otherwise each build picks its own string hashes, and a replay its own order for sets.
    env: { PYTHONHASHSEED: "0" },
    createPyodideModule: (settings) => createModule(Object.assign(settings, { instantiateWasm })),
  });
  return { pyodide, python: await exports };
}

/** The heap starts where the 10 MB stack ends. That border can move only before anything runs. */
function shrinkStack(python: Exports): void {
  const top = stackTop(python);
  python.__stack_pointer.value = top;
  python.emscripten_stack_set_limits(top, python.__stack_low.value);
  bytesOf(python).writeUInt32LE(top, python.emscripten_get_sbrk_ptr());
}

function allocate(python: Exports, text: string): number {
  const address = python.malloc(text.length + 1);
  bytesOf(python).write(`${text}\0`, address);
  return address;
}

/** Takes every free chunk for good, so that cells allocate in one run above the image. */
function plugHeapHoles(python: Exports): void {
  const top = python.sbrk(0);
  for (let size = 2 ** 18; size >= 8; size /= 2) {
    let address = python.malloc(size);
    while (address + size <= top - PAGE) {
      bytesOf(python).fill(0, address, address + size);
      address = python.malloc(size);
    }
    python.free(address);
  }
}
