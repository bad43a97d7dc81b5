import binaryen from "binaryen";
import { readPyodideFile } from "./cache.ts";

const { i32, none, createType, Features } = binaryen;

/** The host grows the memory as cells need it, up to its own limit. */
const PAGES = { initial: 16, maximum: 2048 };
const BYTES_PER_FUEL_LOG2 = 6;
const CODE_BYTES_PER_FUEL_LOG2 = 7;
/** One arm of a large switch, such as a step of the bytecode or regular expression engine. */
const SWITCH_FUEL = 2;
const [CALL, I32_CONST] = [0x10, 0x41];
const KEPT_EXPORTS = [
  "__indirect_function_table",
  "__stack_pointer",
  "emscripten_stack_set_limits",
  "PyRun_SimpleString",
];
// Not Features.All: Binaryen would then emit encodings that V8 has not shipped.
const FEATURES =
  Features.MutableGlobals |
  Features.NontrappingFPToInt |
  Features.SignExt |
  Features.BulkMemory |
  Features.BulkMemoryOpt |
  Features.CallIndirectOverlong |
  Features.ExceptionHandling |
  Features.ReferenceTypes |
  Features.Multivalue |
  Features.TailCall |
  Features.GC;

/** CPython's wasm with a fuel counter, so that a runaway cell traps, and without its data. */
export function meterPython(): Uint8Array {
  const module = binaryen.readBinary(readPyodideFile("pyodide.asm.wasm"));
  module.setFeatures(FEATURES);
  const exports = Array.from({ length: module.getNumExports() }, (_, index) =>
    binaryen.getExportInfo(module.getExportByIndex(index)),
  );
  for (const { name } of exports) {
    if (!KEPT_EXPORTS.includes(name)) module.removeExport(name);
  }
  module.setMemory(PAGES.initial, PAGES.maximum, "memory");
  addFuel(module);
  const metered = weighCharges(module.emitBinary(), module.getNumFunctions() - 1);
  module.dispose();
  return metered;
}

/**
 * Binaryen passes each call of the hook a serial number. This overwrites it with a price that
 * grows with the code up to the next call, or one round of a hash would cost as little as `i++`.
 */
function weighCharges(wasm: Uint8Array, hookIndex: number): Uint8Array {
  const call = Buffer.from([CALL, (hookIndex & 0x7f) | 0x80, hookIndex >> 7]);
  const bytes = Buffer.from(wasm);
  const serials = new Set<string>();
  for (let at = bytes.indexOf(call); at >= 0; ) {
    const next = bytes.indexOf(call, at + 1);
    let start = at - 1;
    while (bytes.readUInt8(start - 1) & 0x80) start--;
    const serial = bytes.toString("hex", start, at);
    if (bytes[start - 1] !== I32_CONST || serials.has(serial)) {
      throw new Error("Binaryen's log-execution pass has changed: see docs/interpreter.md");
    }
    serials.add(serial);
    // The new number has to fill the old one's bytes, as signed LEB128.
    const weight = priceOf(bytes.subarray(at, next < 0 ? at : next));
    let rest = Math.min(weight, 2 ** (7 * (at - start) - 1) - 1);
    for (let index = start; index < at; index++, rest >>= 7) {
      bytes[index] = (rest & 0x7f) | (index < at - 1 ? 0x80 : 0);
    }
    at = next;
  }
  if (serials.size < 10_000) throw new Error("The fuel hook's calls were not found.");
  return bytes;
}

/** Only straight code counts: where blocks nest, it branches, and most of it does not run. */
function priceOf(code: Buffer): number {
  const branch = code.indexOf(nestedBlocks(2));
  const straight = branch < 0 ? code.length : branch;
  const dispatch = code.includes(nestedBlocks(16)) ? SWITCH_FUEL : 0;
  return 1 + (straight >> CODE_BYTES_PER_FUEL_LOG2) + dispatch;
}

const nestedBlocks = (depth: number) => Buffer.from("0240".repeat(depth), "hex");

function addFuel(module: binaryen.Module): void {
  module.addGlobal("fuel", i32, true, module.i32.const(0));
  module.addGlobalExport("fuel", "fuel");
  const fuel = () => module.global.get("fuel", i32);
  const argument = (index: number) => module.local.get(index, i32);
  const charge = (amount: binaryen.ExpressionRef) => [
    module.if(module.i32.le_s(fuel(), module.i32.const(0)), module.unreachable()),
    module.global.set("fuel", module.i32.sub(fuel(), amount)),
  ];
  const replace = (name: string, parameters: binaryen.Type[], body: binaryen.ExpressionRef[]) => {
    module.removeFunction(name);
    module.addFunction(name, createType(parameters), none, [], module.block(null, body));
  };

  // These two stock passes route every function entry, loop, memory.copy and memory.fill
  // through named hooks, which are then replaced by ones that charge fuel.
  module.runPasses(["log-execution", "llvm-memory-copy-fill-lowering"]);
  module.setFeatures(FEATURES);
  for (const operation of ["copy", "fill"] as const) {
    replace(
      `__memory_${operation}`,
      [i32, i32, i32],
      [
        ...charge(module.i32.shr_u(argument(2), module.i32.const(BYTES_PER_FUEL_LOG2))),
        module.memory[operation](argument(0), argument(1), argument(2)),
      ],
    );
  }
  // Last, which is how weighCharges knows its index.
  replace("log_execution", [i32], charge(argument(0)));
}
