import { format, type OutputUnit, type Schema } from "@cfworker/json-schema";
import { fieldsOf, isObject, listOf, objectOf, rounded } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { clipEnd } from "../../api/text.ts";
import { boundedMatcher } from "./bounded-match.ts";
import { deepestFault } from "./faults.ts";
import { safeLength } from "./patterns.ts";
import { pointerKey, SchemaDocument } from "./schema.ts";
import { STEPS, Validator } from "./validator.ts";

const words = (text: string) => text.split(/\s+/);
const TYPES = words("string number integer boolean null array object");
const COUNTS = words(`minLength maxLength minItems maxItems minProperties maxProperties minContains
  maxContains`);
const BOUNDS = words("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf");
const ONE_SCHEMA = words(`items additionalItems additionalProperties contains propertyNames not if
  then else unevaluatedItems unevaluatedProperties`);
const SCHEMA_LISTS = words("allOf anyOf oneOf prefixItems");
const SCHEMA_MAPS = words("properties patternProperties dependentSchemas");
const UNSUPPORTED = words("$dynamicRef $recursiveRef dependencies");
/** Keywords that say nothing of what fits. */
const NOTE =
  /^(?:\$|x-|content[A-Z])|^(?:title|description|default|examples?|deprecated|readOnly|writeOnly|nullable|definitions)$/;
/** The library checks these in linear time. Any other format is only a hint to the model. */
const FORMATS = words("date time date-time duration email uuid ipv4 ipv6");

const STEPS_PER_CHARACTER = 2;
/** A pattern's step is one character, and a comparison of two items costs about as little. */
const SMALL_STEP = 0.05;
const SHORTEST_SAFE_KEY = 64;

const isNames = (value: Json) => Array.isArray(value) && value.every((v) => typeof v === "string");
const isSchema = (value: Json | undefined) => isObject(value) || typeof value === "boolean";

/** A schema's numbers are doubles, so a longer id would be shown to the model, and accepted, rounded. */
const EXACT = "with any number above 9007199254740991 as a string";
function isExact(value: Json): boolean {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return [...listOf(value), ...Object.values(objectOf(value))].every(isExact);
}

/** What a keyword's value must be, and the test of that. */
const SHAPES = new Map<string, [string, (value: Json) => boolean]>();
const shape = (keywords: string[], wanted: string, test: (value: Json) => boolean) => {
  for (const keyword of keywords) SHAPES.set(keyword, [wanted, test]);
};
shape(["type"], `one of ${TYPES.join(", ")}, or a list of them`, (value) => {
  const types = [value].flat();
  return types.length > 0 && types.every((type) => TYPES.includes(type as string));
});
shape(COUNTS, "a whole number", (value) => Number.isInteger(value) && Number(value) >= 0);
shape(BOUNDS, "a number", Number.isFinite);
shape(["multipleOf"], "a number above 0", (value) => typeof value === "number" && value > 0);
shape(["enum"], `a list of values, ${EXACT}`, (v) => listOf(v).length > 0 && isExact(v));
shape(["const"], `a value, ${EXACT}`, isExact);
shape(["uniqueItems"], "true or false", (value) => typeof value === "boolean");
shape(["required"], "a list of names", isNames);
shape(
  ["dependentRequired"],
  "an object of lists of names",
  (value) => isObject(value) && Object.values(value).every(isNames),
);
/** Those above hold no schema, and go to the library as they are. */
const PLAIN = [...SHAPES.keys()];
shape(ONE_SCHEMA, "a schema", isSchema);
shape(["items"], "a schema", (value) => [value].flat().every(isSchema));
shape(SCHEMA_LISTS, "a list of schemas", (v) => listOf(v).length > 0 && listOf(v).every(isSchema));
shape(SCHEMA_MAPS, "an object of schemas", (v) => isObject(v) && Object.values(v).every(isSchema));
shape(["$ref", "format"], "text", (value) => typeof value === "string");
shape(
  ["pattern"],
  "a regular expression of up to 500 characters, with no lookbehind or backreference",
  (value) => typeof value === "string" && boundedMatcher(value, () => {}) !== null,
);
shape(UNSUPPORTED, "nothing: Baton does not support this keyword", () => false);

/** Holds a value to all of a schema, in bounded time. What is too costly to check does not fit. */
export class StrictValidator extends Validator {
  readonly #document: SchemaDocument;
  readonly #matchers = new Map<string, (text: string) => boolean>();
  #sizes = { list: 0, key: 0 };

  constructor(schema: JsonObject) {
    const document = new SchemaDocument(rounded(schema) as JsonObject);
    super(document);
    this.#document = document;
  }

  /** Why the schema cannot be used, if it cannot. `misfit` is only for one that can. */
  schemaFault(): string | undefined {
    const paths = new Map<Json | undefined, string>([[this.#document.root, "#"]]);
    for (const [schema, path] of paths) {
      if (!isObject(schema)) continue;
      for (const [keyword, value] of Object.entries(schema)) {
        const [wanted, test] = SHAPES.get(keyword) ?? [];
        if (test && !test(value)) return `at ${clipEnd(path, 200)}/${keyword}, give ${wanted}`;
      }
      const keys = Object.keys(schema);
      const stray = !keys.some((key) => SHAPES.has(key)) && keys.find((key) => !NOTE.test(key));
      if (stray) {
        return `at ${clipEnd(`${path}/${stray}`, 200)}, this is no keyword, so any value would fit. Give JSON Schema, as in {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}`;
      }
      const slow = Object.keys(objectOf(schema.patternProperties)).find(
        (pattern) => (safeLength(pattern) ?? 0) < SHORTEST_SAFE_KEY,
      );
      if (slow !== undefined) return `give patternProperties a simpler pattern than ${slow}`;
      for (const [step, child] of childrenOf(schema)) paths.set(child, `${path}/${step}`);
      if (typeof schema.$ref !== "string") continue;
      const target = this.#document.resolve(schema.$ref);
      if (target === undefined) {
        return `the $ref "${clipEnd(schema.$ref, 200)}" leads nowhere. Put what it names in $defs, since nothing is fetched`;
      }
      if (!paths.has(target)) paths.set(target, schema.$ref);
    }
    // Null has no parts, so checking it follows only the references that lead nowhere deeper.
    this.stepsLeft = STEPS;
    const endless = [...paths.keys()].some(
      (schema) => isObject(schema) && schema.$ref && this.#faults(null, schema) === null,
    );
    return endless ? "it refers to itself without end, or too often to be checked" : undefined;
  }

  /** Where the value departs from the schema, and how. Null if that was too costly to find out. */
  misfit(value: Json): { path: string; fault: string } | null | undefined {
    this.stepsLeft = STEPS + STEPS_PER_CHARACTER * JSON.stringify(value).length;
    const faults = this.#faults(value);
    if (!faults) return null;
    const fault = deepestFault(faults) ?? faults[0];
    if (!fault) return undefined;
    const steps = fault.instanceLocation.split("/").slice(1).map(pointerKey);
    const said = fault.keyword === "false" ? "It is not allowed." : fault.error;
    return {
      path: clipEnd(
        `$${steps.map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step}`)).join("")}`,
        200,
      ),
      fault: clipEnd(said.replace(/^Instance type/, "The type").replace(/^Instance/, "It"), 600),
    };
  }

  #faults(value: Json, schema?: Json): OutputUnit[] | null {
    this.#sizes = sizesIn(value);
    try {
      return this.check(value, schema);
    } catch (error) {
      // The library cannot name a key that holds half of a surrogate pair.
      if (error instanceof RangeError || error instanceof URIError) return null;
      throw error;
    } finally {
      for (const name of this.#matchers.keys()) delete format[name];
    }
  }

  protected override keywords(schema: JsonObject): Schema {
    const kept: Schema = {};
    const within = (child: Json) => this.prepared(child);
    for (const [keyword, value] of Object.entries(schema)) {
      if (PLAIN.includes(keyword)) kept[keyword] = value;
      else if (SCHEMA_MAPS.includes(keyword)) {
        kept[keyword] = Object.fromEntries(fieldsOf(value).map(([k, child]) => [k, within(child)]));
      } else if (ONE_SCHEMA.includes(keyword) || SCHEMA_LISTS.includes(keyword)) {
        kept[keyword] = Array.isArray(value) ? value.map(within) : within(value);
      }
    }
    if (schema.nullable === true && kept.type) kept.type = [...[kept.type].flat(), "null"];
    if (typeof schema.pattern === "string") kept.format = this.#formatFor(schema.pattern);
    else if (FORMATS.includes(schema.format as string)) kept.format = schema.format as string;
    return kept;
  }

  /** The library compares every pair of items, and matches keys natively. */
  protected override applying(schema: Schema): void {
    const matcher = this.#matchers.get(schema.format ?? "");
    if (matcher) format[schema.format as string] = matcher;
    if (schema.uniqueItems && this.#sizes.list ** 2 * SMALL_STEP > 10 * STEPS) this.spend(Infinity);
    for (const pattern of Object.keys(schema.patternProperties ?? {})) {
      if (this.#sizes.key > (safeLength(pattern) ?? 0)) this.spend(Infinity);
    }
  }

  /** A format is the library's only hook for a test of our own. It is there for one check. */
  #formatFor(pattern: string): string {
    const matcher = boundedMatcher(pattern, (steps) => this.spend(steps * SMALL_STEP));
    this.#matchers.set(`/${pattern}/`, matcher ?? (() => false));
    return `/${pattern}/`;
  }
}

function childrenOf(schema: JsonObject): [step: string, schema: Json][] {
  return Object.entries(schema).flatMap(([keyword, value]): [string, Json][] => {
    const holdsSchemas = [...ONE_SCHEMA, ...SCHEMA_LISTS, ...SCHEMA_MAPS].includes(keyword);
    if (!holdsSchemas) return [];
    if (!SCHEMA_MAPS.includes(keyword) && !Array.isArray(value)) return [[keyword, value]];
    return Object.entries(value as JsonObject).map(([key, child]) => [`${keyword}/${key}`, child]);
  });
}

/** The lengths of the longest list and the longest key in a value. */
function sizesIn(value: Json): { list: number; key: number } {
  const sizes = { list: 0, key: 0 };
  const pending = [value];
  for (const next of pending) {
    if (Array.isArray(next)) sizes.list = Math.max(sizes.list, next.length);
    for (const member of listOf(next)) pending.push(member);
    for (const [key, member] of fieldsOf(next)) {
      sizes.key = Math.max(sizes.key, key.length);
      pending.push(member);
    }
  }
  return sizes;
}
