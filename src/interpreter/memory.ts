import { Buffer } from "node:buffer";
import { brotliDecompressSync } from "node:zlib";
import compressed from "./image/memory.bin";
import swapWasm from "./image/swap.wasm";
import { type Layout, SYSTEM_PAGE, WASM_PAGE } from "./layout.ts";
import { CELL_LIMITS } from "./limits.ts";

/** Memory never shrinks, so it grows in small steps. */
const GROWTH_PAGES = 16;

/** See scripts/interpreter/swap.wat. */
export interface Swap {
  mark(start: number, length: number): void;
  /** Where a snapshot of these addresses ends, if it starts `at`. */
  save(from: number, to: number, at: number, write: boolean): number;
  load(at: number, end: number): void;
  reset(): void;
}

/** Python's linear memory. Every write to it is marked, so only those parts are ever moved. */
export class Memory {
  readonly #imports: Record<"live" | "marks" | "image", WebAssembly.Memory> & { imageSize: number };
  readonly #swap: Swap;

  constructor(live: WebAssembly.Memory, marks: WebAssembly.Memory, layout: Layout) {
    const imageSize = layout.size;
    const image = new WebAssembly.Memory({ initial: Math.ceil(imageSize / WASM_PAGE) });
    this.#imports = { live, marks, image, imageSize };
    this.#swap = this.swapWith(new WebAssembly.Memory({ initial: 0 }));
    this.growTo(imageSize);
    inflateImage(layout, [live, image]);
  }

  get size(): number {
    return this.#imports.live.buffer.byteLength;
  }

  /** Moves snapshots between this memory and that one. */
  swapWith(snapshots: WebAssembly.Memory): Swap {
    const env = { ...this.#imports, snapshots };
    return new WebAssembly.Instance(swapWasm, { env }).exports as unknown as Swap;
  }

  growTo(size: number): boolean {
    if (size > CELL_LIMITS.memoryBytes) return false;
    const wanted = Math.ceil(size / WASM_PAGE / GROWTH_PAGES) * GROWTH_PAGES;
    const missing = wanted - this.size / WASM_PAGE;
    if (missing > 0) this.#imports.live.grow(missing);
    return true;
  }

  /** A view, which is only to be read: an unmarked write would be left for the next cell. */
  read(address: number, length: number): Buffer {
    return Buffer.from(this.#imports.live.buffer, address >>> 0, length >>> 0);
  }

  write(address: number, values: ArrayBufferView): void {
    const { buffer, byteOffset, byteLength } = values;
    const target = this.read(address, byteLength);
    this.#swap.mark(address, byteLength);
    target.set(new Uint8Array(buffer, byteOffset, byteLength));
  }

  /** Puts all of memory back to the image. */
  reset(): void {
    this.#swap.reset();
  }
}

/**
 * Writes Python's memory image into empty memories. It is stored in blocks, since inflating it
 * whole would hold three times its size for a moment.
 */
function inflateImage({ blocks }: Layout, memories: WebAssembly.Memory[]): void {
  const targets = memories.map(({ buffer }) => new Uint8Array(buffer));
  const blank = Buffer.alloc(SYSTEM_PAGE);
  let [offset, address] = [0, 0];
  for (const length of blocks) {
    const block = brotliDecompressSync(new Uint8Array(compressed, offset, length));
    for (let at = 0; at < block.length; at += SYSTEM_PAGE) {
      const page = block.subarray(at, at + SYSTEM_PAGE);
      // A page that is never written takes no room.
      if (!page.equals(blank)) for (const target of targets) target.set(page, address + at);
    }
    offset += length;
    address += block.length;
    // Frees it now, for the next block.
    block.buffer.transfer(0);
  }
}
