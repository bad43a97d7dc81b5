// The body of a `PATCH`. The console makes one and the router applies it, so this imports no schema.
import { canonical, isObject, type Json, type JsonObject, objectOf } from "./exact-json.ts";

/** These hold secrets, which a caller cannot read back, so their fields are changed one by one. */
const MERGED = new Set(["headers", "oauth", "callback", "slack"]);

/** A field that is given replaces the saved one, and null removes it. */
export function withChange(saved: JsonObject, change: JsonObject, merged = MERGED): JsonObject {
  const fields = new Map(Object.entries(saved));
  for (const [name, value] of Object.entries(change)) {
    if (value === null) fields.delete(name);
    else if (!merged.has(name) || !isObject(value)) fields.set(name, value);
    else {
      const inner = objectOf(fields.get(name));
      const kept = name === "headers" ? withoutHeaders(inner, value) : inner;
      fields.set(name, withChange(kept, value, new Set()));
    }
  }
  return Object.fromEntries(fields);
}

/** A header's name has no case, so `x-key` must replace `X-Key`, and not be sent beside it. */
function withoutHeaders(saved: JsonObject, named: JsonObject): JsonObject {
  const names = new Set(Object.keys(named).map((name) => name.toLowerCase()));
  return Object.fromEntries(
    Object.entries(saved).filter(([name]) => !names.has(name.toLowerCase())),
  );
}

/** The smallest change that makes `after` of `before`. */
export function changeBetween(before: JsonObject, after: JsonObject, merged = MERGED): JsonObject {
  const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const names = [...new Set([...old.keys(), ...next.keys()])];
  return Object.fromEntries(
    names.flatMap((name): [string, Json][] => {
      const [from = null, to = null] = [old.get(name), next.get(name)];
      if (canonical(from) === canonical(to)) return [];
      const isMerged = merged.has(name) && isObject(from) && isObject(to);
      return [[name, isMerged ? changeBetween(from, to, new Set()) : to]];
    }),
  );
}
