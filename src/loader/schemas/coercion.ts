import {
  holdsNumeral,
  isInteger,
  isObject,
  listOf,
  Numeral,
  numberFrom,
  objectFrom,
  standardForm,
} from "../../api/exact-json.ts";
import { type Json, type JsonObject, tryParse } from "../../api/json.ts";
import type { Parameters } from "./parameters.ts";
import { requiredOf, type SchemaDocument, typesOf } from "./schema.ts";

/** As many as the largest float has. */
const MOST_ZEROS = 308;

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
  const isContainer = isObject(value) || Array.isArray(value);
  return isContainer && readings.length === 1 ? (readings[0] ?? value) : value;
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
  const isId = typeof id === "string" || typeof id === "number" || id instanceof Numeral;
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
  // A float has lost its spelling, so 3.1 may have been written 3.10. A Decimal or an id has not.
  return value instanceof Numeral || Number.isInteger(value) ? [String(value)] : [];
}

/** `20.0` is sent as `20` where only an integer will do, since many servers' parsers insist. */
export function withIntegers(
  document: SchemaDocument,
  value: Json,
  schema: Json | undefined,
): Json {
  if (schema === undefined || !holdsNumeral(value, ({ text }) => !isInteger(text))) return value;
  const within = (item: Json, key: string | number) => {
    const inner = document.inside(schema, key);
    return inner.anyOf.length > 0 ? withIntegers(document, item, inner) : item;
  };
  if (Array.isArray(value)) return value.map(within);
  if (isObject(value))
    return objectFrom(Object.entries(value).map(([key, item]) => [key, within(item, key)]));
  const types = document.alternatives(schema).flatMap(typesOf);
  if (!types.includes("integer") || types.includes("number")) return value;
  const [digits = "", power = ""] = standardForm(String(value)).split("e");
  const zeros = Number(power);
  return zeros >= 0 && zeros <= MOST_ZEROS ? numberFrom(digits + "0".repeat(zeros)) : value;
}

function coerceFields(parameters: Parameters, value: JsonObject, view: JsonObject): JsonObject {
  const properties = isObject(view.properties) ? view.properties : {};
  const required = new Set(requiredOf(view));
  return objectFrom(
    Object.entries(value).flatMap(([key, field]) => {
      const schema = Object.hasOwn(properties, key) ? properties[key] : undefined;
      if (!required.has(key) && isOmitted(parameters, field, schema)) return [];
      return [[key, coerce(parameters, field, schema)] as const];
    }),
  );
}

function readingsOfText(text: string, view: JsonObject): Json[] {
  const lower = text.toLowerCase();
  const readings = listOf(view.enum).filter(
    (choice) => typeof choice === "string" && choice.toLowerCase() === lower,
  );
  if (lower === "true" || lower === "false") readings.push(lower === "true");
  // "007" does not survive the trip, so it is not a number.
  const survives = String(Number(text)) === text && Number.isFinite(Number(text));
  if (survives || /^-?(?:[1-9]\d*(?:\.\d+)?|0\.\d+)$/.test(text)) readings.push(numberFrom(text));
  return [...readings, ...readingsAsJson(text)];
}

/** A list or dict that the model wrote out as text. */
function readingsAsJson(text: string): Json[] {
  const value = /^\s*[[{]/.test(text) ? tryParse(text) : undefined;
  return value === undefined ? [] : [value];
}
