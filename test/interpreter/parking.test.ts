import { expect, test } from "vitest";
import { CELL_LIMITS } from "../../src/interpreter/limits.ts";
import { Parking } from "../../src/interpreter/parking.ts";

const { parkedBytes, parkedMs } = CELL_LIMITS;
const snapshot = () => ({ ranges: new Uint32Array(2), bytes: new Uint8Array(92) });

test("a parked cell takes room until it is taken back, or expires", () => {
  const parking = new Parking();
  const [abandoned, resumed] = [Symbol(), Symbol()];
  parking.put(abandoned, snapshot(), 0);
  parking.put(resumed, snapshot(), 10);
  expect(parking.room(parkedMs - 1)).toBe(parkedBytes - 200);
  expect(parking.room(parkedMs)).toBe(parkedBytes - 100);
  expect(parking.take(abandoned)).toBeNull();
  expect(parking.take(resumed)).toEqual(snapshot());
  expect(parking.room(parkedMs)).toBe(parkedBytes);
});
