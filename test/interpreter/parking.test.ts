import * as fc from "fast-check";
import { expect, test } from "vitest";
import { CELL_LIMITS } from "../../src/interpreter/limits.ts";
import { PARKING_BYTES, Parking } from "../../src/interpreter/parking.ts";

const { parkedBytes, parkedMs } = CELL_LIMITS;

function emptyParking() {
  const memory = new WebAssembly.Memory({ initial: 0 });
  const parking = new Parking(memory);
  const reserve = (size, claim = {}) => {
    const ticket = Symbol();
    return (
      parking.reserve(ticket, { size, computing: false, spent: 1, since: 0, ...claim }) && ticket
    );
  };
  return { memory, parking, reserve };
}

test("a parked cell takes room until it is taken back, or expires", () => {
  const { parking, reserve } = emptyParking();
  const abandoned = reserve(parkedBytes / 2);
  const resumed = reserve(parkedBytes / 2, { since: 10 });
  expect(reserve(1, { since: parkedMs - 1 })).toBeNull();
  expect(reserve(parkedBytes / 2, { since: parkedMs })).not.toBeNull();
  expect(parking.has(abandoned)).toBe(false);
  expect(parking.release(resumed).size).toBe(parkedBytes / 2);
  expect(reserve(parkedBytes / 2, { since: parkedMs })).not.toBeNull();
});

test("a computing cell displaces as few waiting ones as will do, and no computing one", () => {
  const { parking, reserve } = emptyParking();
  const quarter = parkedBytes / 4;
  const tickets = [true, false, false, false].map((computing) => reserve(quarter, { computing }));
  const kept = () => tickets.map((ticket) => parking.has(ticket));
  expect(reserve(3 * quarter + 1, { computing: true })).toBeNull();
  expect(kept()).toEqual([true, true, true, true]);
  expect(reserve(2 * quarter, { computing: true })).not.toBeNull();
  expect(kept()).toEqual([true, false, false, true]);
});

test("a waiting cell displaces only what is much cheaper to replay than itself", () => {
  const { parking, reserve } = emptyParking();
  const quarter = parkedBytes / 4;
  const tickets = [90, 10, 10, 10].map((spent) => reserve(quarter, { spent }));
  const kept = () => tickets.map((ticket) => parking.has(ticket));
  expect(reserve(2 * quarter, { spent: 39 })).toBeNull();
  expect(kept()).toEqual([true, true, true, true]);
  expect(reserve(2 * quarter, { spent: 40 })).not.toBeNull();
  expect(kept()).toEqual([true, false, false, true]);
});

test("cells that take turns in a full memory seldom move each other", () => {
  const { parking, reserve } = emptyParking();
  const size = parkedBytes / 256;
  const tickets = Array.from({ length: 256 }, () => reserve(size));
  const starts = tickets.map((ticket) => {
    parking.release(ticket);
    return parking.reserve(ticket, { size, computing: false, spent: 1, since: 0 }).at;
  });
  const moves = starts.filter((start, at) => start <= starts[at - 1]);
  expect(moves.length).toBeLessThanOrEqual(16);
});

test("each cell gets its own bytes back, however they come and go", async () => {
  const step = fc.record({ size: fc.integer({ min: 1, max: parkedBytes / 3 }), leaves: fc.nat(5) });
  const property = fc.property(fc.array(step, { minLength: 15, maxLength: 30 }), (steps) => {
    const { memory, parking } = emptyParking();
    const bytesOf = ({ at, size }) => Buffer.from(memory.buffer, at, size);
    const parked = [];
    for (const [fill, { size, leaves }] of steps.entries()) {
      const ticket = Symbol();
      const place = parking.reserve(ticket, { size, computing: false, spent: 1, since: 0 });
      if (place) parked.push({ ticket, bytes: Buffer.from(bytesOf(place).fill(fill + 1)) });
      for (const { ticket, bytes } of parked.splice(leaves, 1)) {
        expect(bytesOf(parking.release(ticket)).equals(bytes)).toBe(true);
      }
      expect(memory.buffer.byteLength).toBeLessThanOrEqual(PARKING_BYTES);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 5 });
});
