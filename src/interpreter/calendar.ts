import type { UtcOffset } from "../api/time-zones.ts";
import type { Memory } from "./memory.ts";

const DAY_MS = 86_400_000;
const UTC: UtcOffset = () => 0;

/** The C library's time functions, over a clock that is the same on a replay. */
export function calendarCalls(machine: {
  memory: Memory;
  process: { now: number; utcOffset: UtcOffset };
}) {
  function writeNanoseconds(address: number, milliseconds: number): number {
    const nanoseconds = BigInt(Math.floor(milliseconds)) * 1_000_000n;
    machine.memory.write(address, BigUint64Array.of(nanoseconds));
    return 0;
  }

  /** Fills a `struct tm`. */
  function writeFields(seconds: bigint, address: number, offsetAt: UtcOffset): number {
    const offset = offsetAt(Number(seconds) * 1000);
    const date = new Date((Number(seconds) + offset) * 1000);
    if (Number.isNaN(date.getTime())) return 1;
    const year = date.getUTCFullYear();
    const time = [date.getUTCSeconds(), date.getUTCMinutes(), date.getUTCHours()];
    const day = [date.getUTCDate(), date.getUTCMonth(), year - 1900, date.getUTCDay()];
    const dayOfYear = Math.floor((date.getTime() - new Date(0).setUTCFullYear(year)) / DAY_MS);
    machine.memory.write(address, Int32Array.of(...time, ...day, dayOfYear, 0, offset));
    return 0;
  }

  /** Reads a `struct tm` and normalises it. */
  function readFields(address: number, offsetAt: UtcOffset): bigint {
    const field = (index: number) => machine.memory.read(address + 4 * index, 4).readInt32LE();
    const date = new Date(0);
    date.setUTCFullYear(field(5) + 1900, field(4), field(3));
    const time = date.setUTCHours(field(2), field(1), field(0));
    if (Number.isNaN(time)) return -1n;
    // The offset is that of the moment which is meant, and a first guess finds the moment.
    const seconds = BigInt(time / 1000 - offsetAt(time - offsetAt(time) * 1000));
    writeFields(seconds, address, offsetAt);
    return seconds;
  }

  return {
    clock_time_get: (_clock: number, _precision: bigint, address: number) =>
      writeNanoseconds(address, machine.process.now),
    clock_res_get: (_clock: number, address: number) => writeNanoseconds(address, 1),
    emscripten_date_now: () => machine.process.now,
    emscripten_get_now: () => machine.process.now,
    _localtime_js: (seconds: bigint, address: number) =>
      writeFields(seconds, address, machine.process.utcOffset),
    _gmtime_js: (seconds: bigint, address: number) => writeFields(seconds, address, UTC),
    _mktime_js: (address: number) => readFields(address, machine.process.utcOffset),
    _timegm_js: (address: number) => readFields(address, UTC),
    _tzset_js() {},
  };
}
