import { CELL_LIMITS } from "./limits.ts";
import type { Snapshot } from "./memory.ts";

const sizeOf = ({ ranges, bytes }: Snapshot) => ranges.byteLength + bytes.byteLength;

/**
 * The memory of cells that wait while another runs. An aborted object never comes back for its
 * cell and nothing says so, which is why entries expire and hold no reference to the cell.
 */
export class Parking {
  /** Oldest first. */
  readonly #parked = new Map<symbol, { snapshot: Snapshot; since: number }>();
  #bytes = 0;

  room(now: number): number {
    for (const [ticket, { since }] of this.#parked) {
      if (now - since < CELL_LIMITS.parkedMs) break;
      this.take(ticket);
    }
    return CELL_LIMITS.parkedBytes - this.#bytes;
  }

  put(ticket: symbol, snapshot: Snapshot, now: number): void {
    this.#parked.set(ticket, { snapshot, since: now });
    this.#bytes += sizeOf(snapshot);
  }

  take(ticket: symbol): Snapshot | null {
    const snapshot = this.#parked.get(ticket)?.snapshot;
    if (!snapshot) return null;
    this.#parked.delete(ticket);
    this.#bytes -= sizeOf(snapshot);
    return snapshot;
  }
}
