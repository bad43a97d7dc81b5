import { WASM_PAGE } from "./layout.ts";
import type { Memory, Swap } from "./memory.ts";
import { type Claim, Parking } from "./parking.ts";

/** A part's snapshot, which is at most a tenth larger, has to fit in a row of storage. */
const PART_BYTES = 16 * WASM_PAGE;
const PART_PAGES = 18;

/** Copies of what cells have changed in Python's memory. Each is applied to a memory just reset. */
export class Snapshots {
  readonly #memory: Memory;
  readonly #parking: Parking;
  readonly #parked: Swap;
  /** Where a part is put together, on its way to a swap space or back. */
  readonly #staging = new WebAssembly.Memory({ initial: 0 });
  readonly #staged: Swap;

  constructor(memory: Memory) {
    const parked = new WebAssembly.Memory({ initial: 0 });
    this.#memory = memory;
    this.#parking = new Parking(parked);
    this.#parked = memory.swapWith(parked);
    this.#staged = memory.swapWith(this.#staging);
  }

  /** Keeps a copy in the isolate, if there is room. */
  park(ticket: symbol, claim: Omit<Claim, "size" | "since">): boolean {
    const size = this.#parked.save(0, this.#memory.size, 0, false);
    const place = this.#parking.reserve(ticket, { ...claim, size, since: Date.now() });
    if (place) this.#parked.save(0, this.#memory.size, place.at, true);
    return place !== null;
  }

  isParked(ticket: symbol): boolean {
    return this.#parking.has(ticket);
  }

  /** Applies the ticket's copy, if there is one, and gives up its room. */
  unpark(ticket: symbol): void {
    const place = this.#parking.release(ticket);
    if (place) this.#parked.load(place.at, place.at + place.size);
  }

  forget(ticket: symbol): void {
    this.#parking.release(ticket);
  }

  /** A copy to keep elsewhere. Each part is overwritten by the next. */
  *toParts(): Generator<Uint8Array> {
    if (this.#staging.buffer.byteLength === 0) this.#staging.grow(PART_PAGES);
    const { size } = this.#memory;
    for (let from = 0; from < size; from += PART_BYTES) {
      const end = this.#staged.save(from, Math.min(from + PART_BYTES, size), 0, true);
      if (end > 0) yield new Uint8Array(this.#staging.buffer, 0, end);
    }
  }

  applyPart(part: Uint8Array): void {
    new Uint8Array(this.#staging.buffer).set(part);
    this.#staged.load(0, part.length);
  }
}
