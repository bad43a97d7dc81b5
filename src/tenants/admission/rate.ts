import { BatonError } from "../../api/errors.ts";
import { count } from "../../api/text.ts";
import type { Database } from "../../storage/database.ts";
import { readState, writeState } from "../state.ts";

const MINUTE = 60_000;

type Admissions = { at: number; count: number }[];

/** Counts a run toward the tenant's rate, or throws. */
export function countRun(database: Database, now: number): void {
  const limit = readState(database, "settings").limits.runs_per_minute;
  if (limit === null) return;
  const before = readState(database, "admissions");
  writeState(database, "admissions", withRun(before, limit, now, "tenant"));
}

/** The admissions with one more, or a refusal. No 60 seconds ever hold more than the limit. */
export function withRun(
  before: Admissions,
  limit: number,
  now: number,
  whose: "tenant" | "user",
): Admissions {
  const recent = before.filter(({ at }) => at > now - MINUTE);

  let started = recent.reduce((sum, second) => sum + second.count, 0);
  if (started >= limit) {
    const freeing = recent.find((second) => {
      started -= second.count;
      return started < limit;
    });
    const seconds = Math.ceil(((freeing?.at ?? now) + MINUTE - now) / 1000);
    throw new BatonError(
      "rate_limited",
      `This ${whose} may start ${count(limit, "run")} a minute. Try again in ${seconds} s.`,
      seconds,
    );
  }

  const last = recent.at(-1);
  if (last && Math.floor(last.at / 1000) === Math.floor(now / 1000)) {
    last.at = now;
    last.count++;
  } else recent.push({ at: now, count: 1 });
  return recent;
}
