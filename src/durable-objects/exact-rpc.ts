import { isReordered, type Json, Numeral, objectFrom } from "../api/exact-json.ts";

// A call between objects is cloned, which neither a `Numeral` nor a reordered object survives.
// Each crosses as a `Map` or a `Set`, so a session's methods may take and give no other of those.

type Method = (...values: unknown[]) => unknown;

function pack(value: unknown): unknown {
  if (value instanceof Numeral) return new Set([value.text]);
  if (!isReordered(value as object)) return mapParts(value, pack);
  return new Map(Object.entries(value as object).map(([key, part]) => [key, pack(part)]));
}

function unpack(value: unknown): unknown {
  if (value instanceof Set) return new Numeral([...value][0]);
  if (!(value instanceof Map)) return mapParts(value, unpack);
  return objectFrom([...value].map(([key, part]) => [key, unpack(part) as Json]));
}

/** Copies an array or a plain object only if a part of it changes. */
function mapParts(value: unknown, change: (part: unknown) => unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const isList = Array.isArray(value);
  if (!isList && Object.getPrototypeOf(value) !== Object.prototype) return value;
  const before = isList ? value : Object.values(value);
  const after = before.map((part) => change(part));
  if (after.every((part, at) => Object.is(part, before[at]))) return value;
  return isList ? after : Object.fromEntries(Object.keys(value).map((key, at) => [key, after[at]]));
}

/** The caller's half: a stub whose calls carry exact JSON. */
export function sendingExactJson<Stub extends object>(stub: Stub): Stub {
  const methods = stub as Record<string | symbol, Method>;
  const get = (_: Stub, name: string | symbol) =>
    name === "then"
      ? undefined
      : async (...values: unknown[]) => unpack(await methods[name]?.(...values.map(pack)));
  return new Proxy({} as Stub, { get });
}

/** The object's half, for every method of its class. One that calls another must pass its result on as it is. */
export function receiveExactJson(prototype: object): void {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (name === "constructor" || typeof value !== "function") continue;
    Object.defineProperty(prototype, name, {
      async value(...values: unknown[]) {
        return pack(await (value as Method).apply(this, values.map(unpack)));
      },
    });
  }
}
