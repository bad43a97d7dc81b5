import { type OutputUnit, type Schema, validate } from "@cfworker/json-schema";
import { fieldsOf, isObject, listOf, rounded } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { safeLength } from "./patterns.ts";
import type { SchemaDocument } from "./schema.ts";
import { branchesOf, requiredOf } from "./schema.ts";

const TYPES = new Set(["string", "number", "integer", "boolean", "null", "array", "object"]);
const NUMERIC_KEYWORDS = `minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength
  maxLength minItems maxItems minProperties maxProperties`.split(/\s+/);
/** Plain subschemas applied in one check. References can make that exponential, or endless. */
export const STEPS = 200_000;
const STEPS_PER_PATTERN = 50;
const LISTED_CHARACTERS_PER_STEP = 200;
/** A step may read a whole string, or list a dict's keys: this many characters cost one more. */
const CHARACTERS_PER_STEP = 1_000;
const CHARACTERS_PER_KEY = 50;

/**
 * Checks values against a third party's schema in bounded time. It is never stricter than the
 * schema: what is malformed or too costly to check here is left for the server to judge.
 */
export class Validator {
  readonly #document: SchemaDocument;
  readonly #relaxed = new Map<JsonObject, Schema>();
  readonly #references: Record<string, Schema | boolean>;
  protected stepsLeft = STEPS;

  constructor(document: SchemaDocument) {
    this.#document = document;
    this.#references = new Proxy(
      {},
      { get: (_, reference) => this.prepared(document.resolve(String(reference))) },
    );
  }

  /** What is wrong, outermost first. */
  faults(value: Json, schema: Json = this.#document.root): OutputUnit[] {
    try {
      return this.check(value, schema);
    } catch (error) {
      if (error instanceof RangeError) return [];
      throw error;
    }
  }

  accepts(value: Json, schema?: Json): boolean {
    return this.faults(value, schema).length === 0;
  }

  /** Gives the checks that follow, of `value` or its parts, one budget to share. */
  restart(value: Json = null): void {
    this.stepsLeft = STEPS / (1 + widest(value) / CHARACTERS_PER_STEP);
  }

  /** Throws a `RangeError` once the steps are spent. */
  protected check(value: Json, schema: Json = this.#document.root): OutputUnit[] {
    return validate(rounded(value), this.prepared(schema), "2020-12", this.#references).errors;
  }

  protected spend(steps: number): void {
    this.stepsLeft -= steps;
    if (this.stepsLeft < 0) throw new RangeError("The schema is too costly to check.");
  }

  /** What of a schema is checked, other than its `$ref`. */
  protected keywords(schema: JsonObject): Schema {
    return { ...valueKeywords(schema), ...this.#structureKeywords(schema) };
  }

  /** Called each time that the library is about to apply what `keywords` gave. */
  protected applying(_schema: Schema): void {}

  /** A schema as the library gets it. */
  protected prepared(schema: Json | undefined): Schema | boolean {
    if (!isObject(schema)) return schema !== false;
    const known = this.#relaxed.get(schema);
    if (known) return known;
    const relaxed = this.keywords(schema);
    const steps = stepsToApply(relaxed);
    // The library reads `$ref` each time it applies a schema, which is where steps are counted.
    Object.defineProperty(relaxed, "$ref", {
      get: () => {
        this.spend(steps);
        this.applying(relaxed);
        return typeof schema.$ref === "string" ? schema.$ref : undefined;
      },
    });
    this.#relaxed.set(schema, relaxed);
    return relaxed;
  }

  #structureKeywords(schema: JsonObject): Schema {
    const all = (schemas: Json[]) => schemas.map((member) => this.prepared(member) as Schema);
    const kept: Schema = { required: requiredOf(schema) };
    kept.properties = Object.fromEntries(
      fieldsOf(schema.properties).map(([name, field]) => [name, this.prepared(field)]),
    );
    if (schema.additionalProperties !== undefined && !schema.patternProperties) {
      kept.additionalProperties = this.prepared(schema.additionalProperties);
    }
    const tuple = listOf(schema.prefixItems ?? schema.items);
    if (tuple.length > 0) kept.prefixItems = all(tuple);
    const rest = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
    if (rest !== undefined) kept.items = this.prepared(rest);
    // Relaxed members may overlap, so `oneOf` can only be held to "at least one".
    if (branchesOf(schema).length > 0) kept.anyOf = all(branchesOf(schema));
    if (Array.isArray(schema.allOf)) kept.allOf = all(schema.allOf);
    return kept;
  }
}

function valueKeywords(schema: JsonObject): Schema {
  const kept: Schema = {};
  const types = [schema.type, ...(schema.nullable === true ? ["null"] : [])].flat();
  if (types.length > 0 && types.every((type) => TYPES.has(type as string))) {
    kept.type = types as Schema["type"];
  }
  if (listOf(schema.enum).length > 0) kept.enum = listOf(schema.enum);
  if (schema.const !== undefined) kept.const = schema.const;
  for (const keyword of NUMERIC_KEYWORDS) {
    const bound = schema[keyword];
    // Past 2^53 both the bound and the value are rounded here, so only the server can tell.
    if (typeof bound === "number" && Math.abs(bound) <= Number.MAX_SAFE_INTEGER)
      kept[keyword] = bound;
  }
  if (typeof schema.pattern === "string") {
    const maxLength = safeLength(schema.pattern);
    if (maxLength !== null) {
      kept.if = { not: { type: "string", maxLength } };
      kept.else = { pattern: schema.pattern };
    }
  }
  return kept;
}

function stepsToApply({
  enum: choices,
  const: only,
  required,
  properties,
  ...rest
}: Schema): number {
  const listed = JSON.stringify([choices, only, required, Object.keys(properties ?? {})]);
  const members = (rest.anyOf?.length ?? 0) + (rest.allOf?.length ?? 0);
  return (
    1 + members + listed.length / LISTED_CHARACTERS_PER_STEP + (rest.else ? STEPS_PER_PATTERN : 0)
  );
}

/** The size of the longest string or the largest dict in a value. */
function widest(value: Json): number {
  let most = 0;
  const pending = [value];
  for (const next of pending) {
    if (typeof next === "string") most = Math.max(most, next.length);
    if (!isObject(next) && !Array.isArray(next)) continue;
    const members = Object.values(next);
    if (isObject(next)) most = Math.max(most, members.length * CHARACTERS_PER_KEY);
    for (const member of members) pending.push(member);
  }
  return most;
}
