import { WASM_PAGE } from "./layout.ts";
import { CELL_LIMITS } from "./limits.ts";

/** With nothing to spare, a full memory would have its gaps closed for every cell that came. */
export const PARKING_BYTES = (CELL_LIMITS.parkedBytes * 17) / 16;

export interface Claim {
  size: number;
  /** Paused in mid-computation. A replay of such a cell might get no further than this. */
  computing: boolean;
  /** The fuel that a replay would take to get this far. */
  spent: number;
  since: number;
}

interface Slot extends Claim {
  at: number;
}

/**
 * Room in one memory for the cells that wait while another runs, so that a switch leaves no
 * garbage. An aborted object never comes back for its cell and nothing says so, which is why
 * places expire and hold no reference to the cell.
 */
export class Parking {
  readonly #memory: WebAssembly.Memory;
  /** Oldest first, which is also by address. */
  readonly #places = new Map<symbol, Slot>();
  #used = 0;
  #top = 0;

  constructor(memory: WebAssembly.Memory) {
    this.#memory = memory;
  }

  /** Null if there is no room. A place may move at the next call. */
  reserve(ticket: symbol, claim: Claim): Slot | null {
    for (const [old, { since }] of this.#places) {
      if (claim.since - since < CELL_LIMITS.parkedMs) break;
      this.release(old);
    }
    if (!this.#fits(claim)) this.#displaceFor(claim);
    if (!this.#fits(claim)) return null;
    if (this.#top + claim.size > this.#memory.buffer.byteLength) this.#makeRoom(claim.size);
    const place = { ...claim, at: this.#top };
    this.#places.set(ticket, place);
    this.#top += claim.size;
    this.#used += claim.size;
    return place;
  }

  has(ticket: symbol): boolean {
    return this.#places.has(ticket);
  }

  release(ticket: symbol): Slot | null {
    const place = this.#places.get(ticket);
    if (!place) return null;
    this.#places.delete(ticket);
    this.#used -= place.size;
    return place;
  }

  #fits({ size }: Claim): boolean {
    return this.#used + size <= CELL_LIMITS.parkedBytes;
  }

  /**
   * Evicts cells that wait for their host, the longest waiting first, if that is enough. One that
   * waits itself may cause half the replaying that it is spared. Without that, a long cell in a
   * full isolate would start again after each of its calls.
   */
  #displaceFor(claim: Claim): void {
    let allowance = claim.computing ? Number.POSITIVE_INFINITY : claim.spent / 2;
    let missing = this.#used + claim.size - CELL_LIMITS.parkedBytes;
    const displaced: symbol[] = [];
    for (const [ticket, { computing, spent, size }] of this.#places) {
      if (missing <= 0) break;
      if (computing || spent > allowance) continue;
      displaced.push(ticket);
      allowance -= spent;
      missing -= size;
    }
    if (missing <= 0) for (const ticket of displaced) this.release(ticket);
  }

  /** Closes the gaps, and grows past what is needed so that this is seldom done. */
  #makeRoom(size: number): void {
    const bytes = new Uint8Array(this.#memory.buffer);
    this.#top = 0;
    for (const place of this.#places.values()) {
      if (place.at !== this.#top) bytes.copyWithin(this.#top, place.at, place.at + place.size);
      place.at = this.#top;
      this.#top += place.size;
    }
    const missing = Math.min(1.25 * (this.#top + size), PARKING_BYTES) - bytes.length;
    if (missing > 0) this.#memory.grow(Math.ceil(missing / WASM_PAGE));
  }
}
