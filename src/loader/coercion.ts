import { type Json, type JsonObject, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import type { Parameters } from "./parameters.ts";
import { isObject, listOf, requiredOf, typesOf } from "./schema.ts";

/**
 * Mends a value that its schema refuses, where nothing is lost and only one reading is accepted.
 * Anything else is returned as it came, for validation to report.
 */
export function coerce(parameters: Parameters, value: Json, schema: Json | undefined): Json {
  const { document, validator } = parameters;
  if (schema === undefined || validator.accepts(value, schema)) return value;
  const readings = document
    .alternatives(schema)
    .flatMap((view) => readingsOf(parameters, value, view));
  const accepted = new Map(
    readings
      .filter((reading) => validator.accepts(reading, schema))
      .map((reading) => [JSON.stringify(reading), reading]),
  );
  const [only] = accepted.values();
  if (accepted.size === 1 && only !== undefined) return only;
  // A half-mended list or dict lets the error name the fault that remains.
  return typeof value === "object" && readings.length === 1 ? (readings[0] ?? value) : value;
}

/** A whole record, given for the parameter that takes its id, stands for that id. */
export function idIn(
  { validator }: Parameters,
  name: string,
  value: Json,
  schema: Json | undefined,
): Json {
  if (!/(?:^|[_-])id$|[a-z]I[dD]$/.test(name) || !isObject(value) || schema === undefined)
    return value;
  const id = value[name];
  const isId = typeof id === "string" || typeof id === "number";
  return isId && !validator.accepts(value, schema) ? id : value;
}

/** Python has no way to leave an argument out but `None`, which most schemas refuse. */
export function isOmitted(parameters: Parameters, value: Json, schema: Json | undefined): boolean {
  return value === null && schema !== undefined && !parameters.validator.accepts(null, schema);
}

function readingsOf(parameters: Parameters, value: Json, view: JsonObject): Json[] {
  const types = typesOf(view);
  if (Array.isArray(value)) {
    if (!types.includes("array")) return [];
    return [value.map((item) => coerce(parameters, item, view.items))];
  }
  if (isObject(value))
    return types.includes("object") ? [coerceFields(parameters, value, view)] : [];
  if (typeof value === "string") return readingsOfText(value, view);
  // 1.0 and 1 arrive alike, but an integer is the likelier to have been meant as an id.
  return Number.isSafeInteger(value) ? [String(value)] : [];
}

function coerceFields(parameters: Parameters, value: JsonObject, view: JsonObject): JsonObject {
  const properties = isObject(view.properties) ? view.properties : {};
  const required = new Set(requiredOf(view));
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) => {
      const schema = Object.hasOwn(properties, key) ? properties[key] : undefined;
      if (!required.has(key) && isOmitted(parameters, field, schema)) return [];
      return [[key, coerce(parameters, field, schema)]];
    }),
  );
}

function readingsOfText(text: string, view: JsonObject): Json[] {
  const lower = text.toLowerCase();
  const readings = listOf(view.enum).filter(
    (choice) => typeof choice === "string" && choice.toLowerCase() === lower,
  );
  if (lower === "true" || lower === "false") readings.push(lower === "true");
  // "007" and digits past 2^53 do not survive the trip, so they are not numbers.
  if (String(Number(text)) === text && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER) {
    readings.push(Number(text));
  }
  return [...readings, ...readingsAsJson(text)];
}

/** A list or dict that the model wrote out as text, unless a number in it would be rounded. */
function readingsAsJson(text: string): Json[] {
  if (!/^\s*[[{]/.test(text) || /\d{16}|\de\+?\d{3}/i.test(text)) return [];
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) return [];
  try {
    return [JSON.parse(text)];
  } catch {
    return [];
  }
}
