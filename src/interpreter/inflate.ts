import { Buffer } from "node:buffer";
import { brotliDecompressSync } from "node:zlib";
import compressed from "./image/memory.bin";
import { type Layout, SYSTEM_PAGE } from "./layout.ts";

/**
 * Writes Python's memory image into empty memories. It is stored in blocks, since inflating it
 * whole would hold three times its size for a moment.
 */
export function inflateImage({ blocks }: Layout, memories: WebAssembly.Memory[]): void {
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
