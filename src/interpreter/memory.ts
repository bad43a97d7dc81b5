import { Buffer } from "node:buffer";
import { inflateSync } from "node:zlib";
import compareWasm from "./image/compare.wasm";
import deflatedImage from "./image/memory.bin";
import { CELL_LIMITS } from "./limits.ts";

const WASM_PAGE = 65_536;
/** Memory never shrinks and all of it is scanned at each switch, so it grows in small steps. */
const GROWTH_PAGES = 16;

type Find = (at: number, end: number, changed: 0 | 1) => number;

/** `[start, end, start, end, ...]` of everything that differs from the image. */
type Ranges = Uint32Array;

export interface Snapshot {
  ranges: Ranges;
  bytes: Uint8Array;
}

/** Python's linear memory, beside the image that it is put back to. */
export class Memory {
  bytes!: Uint8Array;
  view!: DataView;
  readonly #live: WebAssembly.Memory;
  readonly #image: Uint8Array;
  readonly #compare: { find: Find; findPastImage: Find };

  constructor(live: WebAssembly.Memory, imageSize: number) {
    const image = new WebAssembly.Memory({ initial: Math.ceil(imageSize / WASM_PAGE) });
    const { exports } = new WebAssembly.Instance(compareWasm, { env: { live, image } });
    this.#compare = exports as unknown as { find: Find; findPastImage: Find };
    this.#live = live;
    this.#image = new Uint8Array(image.buffer, 0, imageSize);
    this.#image.set(inflateSync(Buffer.from(deflatedImage), { chunkSize: imageSize + 1 }));
    this.growTo(imageSize);
    this.bytes.set(this.#image);
  }

  growTo(size: number): boolean {
    if (size > CELL_LIMITS.memoryBytes) return false;
    const wanted = Math.ceil(size / WASM_PAGE / GROWTH_PAGES) * GROWTH_PAGES;
    this.#live.grow(Math.max(0, wanted - this.#live.buffer.byteLength / WASM_PAGE));
    this.bytes = new Uint8Array(this.#live.buffer);
    this.view = new DataView(this.#live.buffer);
    return true;
  }

  /** Looks at every byte: a cell can write anywhere, so the allocator's break proves nothing. */
  changes(): Ranges {
    const ranges: number[] = [];
    const collect = (find: Find, from: number, to: number) => {
      for (let start = find(from, to, 1); start < to; ) {
        const end = find(start, to, 0);
        ranges.push(start, end);
        start = find(end, to, 1);
      }
    };
    collect(this.#compare.find, 0, this.#image.length);
    collect(this.#compare.findPastImage, this.#image.length, this.bytes.length);
    return Uint32Array.from(ranges);
  }

  /** A copy of the changes, unless it would take more than `room` bytes. */
  copy(ranges: Ranges, room: number): Snapshot | null {
    let size = 0;
    eachRange(ranges, (start, end) => {
      size += end - start;
    });
    if (size + ranges.byteLength > room) return null;
    const bytes = new Uint8Array(size);
    let at = 0;
    eachRange(ranges, (start, end) => {
      bytes.set(this.bytes.subarray(start, end), at);
      at += end - start;
    });
    return { ranges, bytes };
  }

  undo(ranges: Ranges): void {
    eachRange(ranges, (start, end) => {
      if (start < this.#image.length) this.bytes.set(this.#image.subarray(start, end), start);
      else this.bytes.fill(0, start, end);
    });
  }

  apply({ ranges, bytes }: Snapshot): void {
    let at = 0;
    eachRange(ranges, (start, end) => {
      this.bytes.set(bytes.subarray(at, at + end - start), start);
      at += end - start;
    });
  }
}

function eachRange(ranges: Ranges, visit: (start: number, end: number) => void): void {
  for (let index = 0; index < ranges.length; index += 2) {
    visit(ranges[index] as number, ranges[index + 1] as number);
  }
}
