export { count } from "../client/text.ts";

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const CENTS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const TINY = new Intl.NumberFormat("en", {
  style: "currency",
  currency: "USD",
  maximumSignificantDigits: 2,
});
const EXACT = new Intl.NumberFormat("en", {
  style: "currency",
  currency: "USD",
  maximumFractionDigits: 6,
});
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const THIS_YEAR = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const whole = (number: number): string => WHOLE.format(number);
export const short = (number: number): string => SHORT.format(number);
export const moment = (time: string): string => MOMENT.format(new Date(time));

/** Without the year, if it is this one. */
export function briefMoment(time: string): string {
  const date = new Date(time);
  return (date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : MOMENT).format(date);
}

export function dollars(cost: number): string {
  return (cost > 0 && cost < 0.1 ? TINY : CENTS).format(cost);
}

export const exactDollars = (cost: number): string => EXACT.format(cost);

/** Only none is 0%, and only all is 100%. */
export function percent(share: number): string {
  if (share > 0 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`;
}

export function duration(from: string, to: string): string {
  return elapsed(Math.max(0, Date.parse(to) - Date.parse(from)));
}

export function elapsed(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${Math.round(ms / 3_600_000)} h`;
}

/** A name from the API, such as `task_fulfillment`, as a label. */
export function label(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function prettyJson(value: unknown): string {
  return JSON.stringify(value, null, 2);
}
