// How the command line writes figures, times and texts in its tables.
import { clipEnd } from "../src/api/text.ts";

export type Format = (value: number) => string;

export const score: Format = (value) => value.toFixed(2);
/** A share out of 100, with no sign after it. */
export const points: Format = (share) => (100 * share).toFixed(1);
export const percent: Format = (share) => `${Number(points(share))}%`;
export const dollars: Format = (cost) => `$${cost.toFixed(cost >= 1 ? 2 : cost >= 0.001 ? 4 : 6)}`;
/** For tokens that added no cost. "$0" would say that they were free. */
export const NO_PRICE = "no price";
export const seconds: Format = (ms) => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 0)} s`;

export const orDash = (value: number | null | undefined, format: Format): string =>
  typeof value === "number" ? format(value) : "-";

/** A time in ISO 8601, without its milliseconds. */
export const timestamp = (time: string | null): string => time?.replace(/\.\d+/, "") ?? "";

export const oneLine = (text: string, limit: number): string =>
  clipEnd(text.replace(/\s+/g, " ").trim(), limit);
