import { fieldsOf, listOf } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Parameters } from "./parameters.ts";
import { sampleMatch } from "./patterns.ts";
import { branchesOf, numberOf, requiredOf, typesOf } from "./schema.ts";

const FORMATS = new Map([
  ["date", "2025-01-31"],
  ["date-time", "2025-01-31T09:00:00Z"],
  ["time", "09:00:00Z"],
  ["email", "name@example.com"],
  ["uri", "https://example.com"],
  ["url", "https://example.com"],
  ["uuid", "123e4567-e89b-42d3-a456-426614174000"],
]);
const DEPTH = 8;
const VALUES = 200;
const LONGEST = 200;

/** The least arguments that the tool accepts, or null if none were found. */
export function exampleArguments({ document, validator }: Parameters): JsonObject | null {
  let budget = VALUES;

  function example(schema: Json | undefined, depth: number): Json {
    if (depth > DEPTH || budget-- <= 0) return null;
    let first: Json | undefined;
    for (const candidate of candidates(schema, depth)) {
      if (candidate === undefined || candidate === null) continue;
      if (validator.accepts(candidate, schema ?? true)) return candidate;
      first ??= candidate;
    }
    return validator.accepts(null, schema ?? true) ? null : (first ?? null);
  }

  function* candidates(schema: Json | undefined, depth: number): Generator<Json | undefined> {
    for (const view of document.alternatives(schema)) {
      const given = [listOf(view.examples)[0], view.default];
      yield* given.filter((value) => JSON.stringify(value ?? null).length <= LONGEST);
      yield view.const;
      yield* listOf(view.enum).slice(0, 5);
      const types = typesOf(view);
      for (const type of types.length > 0 ? types : ["string"]) yield* ofType(type, view, depth);
      for (const branch of branchesOf(view).slice(0, 5)) yield example(branch, depth + 1);
    }
  }

  function ofType(type: string, view: JsonObject, depth: number): Json[] {
    if (type === "object") return [object(view, depth)];
    if (type === "array") return [array(view, depth), []];
    if (type === "integer" || type === "number") return numbers(view);
    if (type === "boolean") return [true];
    return type === "null" ? [] : strings(view);
  }

  function object(view: JsonObject, depth: number): JsonObject {
    const shapes = [document.view(branchesOf(view)[0]), view];
    const fields = new Map(shapes.flatMap((shape) => fieldsOf(shape.properties)));
    const names = new Set(shapes.flatMap(requiredOf));
    for (const name of fields.keys())
      if (names.size < (numberOf(view.minProperties) ?? 0)) names.add(name);
    return Object.fromEntries(
      [...names].map((name) => [name, example(fields.get(name), depth + 1)]),
    );
  }

  function array(view: JsonObject, depth: number): Json[] {
    const tuple = listOf(view.prefixItems ?? view.items);
    if (tuple.length > 0) return tuple.map((item) => example(item, depth + 1));
    const length = Math.min(Math.max(numberOf(view.minItems) ?? 1, 1), VALUES);
    return Array.from({ length }, () => example(view.items, depth + 1));
  }

  validator.restart();
  const found = object(document.view(document.root), 0);
  return validator.accepts(found) ? found : null;
}

/** A small model copies a plausible value, so a free string is shown as an obvious gap. */
function strings({ format, pattern, minLength }: JsonObject): string[] {
  const gap = ".".repeat(Math.min(Math.max(numberOf(minLength) ?? 0, 3), LONGEST));
  const formatted = FORMATS.get(format as string);
  const matching = typeof pattern === "string" ? sampleMatch(pattern) : "";
  const padded = matching.padEnd(gap.length, matching.slice(-1));
  return [formatted, matching, padded, gap, "..", "."].filter((text): text is string => !!text);
}

function numbers(view: JsonObject): number[] {
  const low = numberOf(view.minimum) ?? numberOf(view.exclusiveMinimum) ?? 0;
  const high = numberOf(view.maximum) ?? numberOf(view.exclusiveMaximum) ?? 0;
  const step = numberOf(view.multipleOf) || 1;
  const above = Math.ceil(low / step) * step;
  const below = Math.floor(high / step) * step;
  const middle = (low + high) / 2;
  return [step, above, above + step, below, below - step, middle].filter(Number.isFinite);
}
