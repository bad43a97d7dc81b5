import type { Json } from "../../../src/api/json.ts";
import type { Row, World } from "./tables.ts";

export type Arguments = Readonly<Record<string, string | undefined>>;
export type Tool = (world: World, input: Arguments) => Json;

/** Why a tool did nothing. The caller gets it as an ordinary result. */
export class Refusal extends Error {}

export function refuse(message: string): never {
  throw new Refusal(message);
}

/** An empty string counts as left out. */
export function given(value: string | undefined, label: string): string {
  return value || refuse(`${label} not provided.`);
}

export function quoted(values: readonly string[]): string {
  return values.map((value) => `'${value}'`).join(", ");
}

/** A table whose rows have ids. */
export class Records {
  readonly table: keyof World;
  readonly key: string;
  readonly noun: string;

  constructor(table: keyof World, key: string, noun: string) {
    this.table = table;
    this.key = key;
    this.noun = noun;
  }

  find(world: World, id: string): Row {
    const row = world[this.table].find((row) => row[this.key] === id);
    return row ?? refuse(`${this.noun} not found.`);
  }

  /** The id follows the highest that is left, so one that was deleted may be used again. */
  add(world: World, cells: Row, digits = 8): string {
    const highest = Math.max(-1, ...world[this.table].map((row) => Number(row[this.key])));
    const id = String(highest + 1).padStart(digits, "0");
    world[this.table] = [...world[this.table], { [this.key]: id, ...cells }];
    return id;
  }

  set(world: World, row: Row, field: string, value: string): string {
    const rows = world[this.table];
    world[this.table] = rows.with(rows.indexOf(row), { ...row, [field]: value });
    return `${this.noun} updated successfully.`;
  }

  /** The arguments of an update tool. */
  change(input: Arguments): { id: string; field: string; value: string } {
    const label = `${this.noun} ID, field, or new value`;
    const id = given(input[this.key], label);
    const field = given(input.field, label);
    const value = given(input.new_value, label);
    return { id, field, value: field.endsWith("_email") ? value.toLowerCase() : value };
  }

  readonly getField: Tool = (world, input) => {
    const id = given(input[this.key], `${this.noun} ID`);
    const field = given(input.field, "Field");
    const row = this.find(world, id);
    return Object.hasOwn(row, field) ? { [field]: row[field] ?? null } : "Field not found.";
  };

  readonly delete: Tool = (world, input) => {
    const gone = this.find(world, given(input[this.key], `${this.noun} ID`));
    world[this.table] = world[this.table].filter((row) => row !== gone);
    return `${this.noun} deleted successfully.`;
  };
}

export type Filter = (row: Row) => boolean;

export function where(rows: readonly Row[], ...filters: Filter[]): Row[] {
  return rows.filter((row) => filters.every((passes) => passes(row)));
}

/** WorkBench reads a search term as a regular expression, in either letter case. */
export function matching(term: string | undefined, ...columns: string[]): Filter {
  if (!term) return () => true;
  let pattern: RegExp;
  try {
    pattern = new RegExp(term, "i");
  } catch {
    refuse(`'${term}' is not a valid regular expression.`);
  }
  return (row) => columns.some((column) => pattern.test(row[column] ?? ""));
}

/** Compares as text, so "2023-11-30" comes before "2023-11-30 00:00:00". Both ends count. */
export function between(column: string, min?: string, max?: string): Filter {
  return (row) => {
    const cell = row[column];
    if (!cell) return !min && !max;
    return (!min || cell >= min) && (!max || cell <= max);
  };
}

const TIME = /^(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?)?$/;

/** As YYYY-MM-DDTHH:MM:SS, or undefined if there is no such time. A date alone means midnight. */
function readTime(text: string): string | undefined {
  const [, year, ...rest] = TIME.exec(text.trim()) ?? [];
  if (!year) return undefined;
  const [month, day = "01", hour = "00", minute = "00", second = "00"] = rest.map((part) =>
    part?.padStart(2, "0"),
  );
  const time = `${year}-${month}-${day}T${hour}:${minute}:${second}`;
  return new Date(`${time}Z`).toJSON()?.startsWith(time) ? time : undefined;
}

/** Compares as times, to the day or to the second. Both ends count. */
export function during(column: string, unit: "day" | "second", min?: string, max?: string): Filter {
  const read = (text: string) => readTime(text)?.slice(0, unit === "day" ? 10 : undefined);
  const [from, to] = [min, max].map(
    (end) => end && (read(end) ?? refuse(`'${end}' is not a valid date or time.`)),
  );
  if (!from && !to) return () => true;
  const inRange = between("time", from, to);
  return (row) => inRange({ time: read(row[column] ?? "") ?? null });
}
