// OpenAPI's schemas as plain JSON Schema with no references. In a large API nearly every schema
// leads to every other, so each copy is cut off at the depth that fits its size limit. What is cut
// off accepts more, never less: the API itself has the last word.

import * as z from "zod";
import { fieldsOf, isObject, listOf } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { clipEnd } from "../../api/text.ts";
import { documentTooLarge, lookUp, stringOf, Unsupported } from "./document.ts";

/** `depths` are the levels of nested objects to try, until the copy fits in `characters`. */
const USES = {
  input: { characters: 64_000, depths: [10, 6, 4, 3, 2, 1], hides: "readOnly", fields: Infinity },
  // A signature shows less than this of a result's shape, and nothing else reads it.
  output: { characters: 4_000, depths: [3, 2, 1], hides: "writeOnly", fields: 60 },
};
type Use = keyof typeof USES;

/** Over all copies, those that did not fit included. It bounds the time that a document takes. */
const WORK_CHARACTERS = 200_000_000;
const NESTING = 40;
const MERGED_PARTS = 64;
const DESCRIPTION_CHARACTERS = 400;
const CHOICES = { input: 1_000, output: 12 };
const TYPES: unknown[] = ["string", "number", "integer", "boolean", "array", "object", "null"];
/** With the values that JSON Schema allows. One other makes a provider refuse the whole request. */
const CONSTRAINTS = (
  [
    ["format pattern contentEncoding contentMediaType", z.string()],
    ["minimum maximum", z.number()],
    ["exclusiveMinimum exclusiveMaximum", z.number().or(z.boolean())],
    ["multipleOf", z.number().positive()],
    ["minLength maxLength minItems maxItems minProperties maxProperties", z.int().min(0)],
    ["default", z.unknown()],
  ] as const
).flatMap(([keywords, allowed]) => keywords.split(" ").map((keyword) => ({ keyword, allowed })));
const KEYWORDS = `type enum const description nullable readOnly writeOnly items prefixItems anyOf
  oneOf additionalProperties patternProperties`
  .split(/\s+/)
  .concat(CONSTRAINTS.map(({ keyword }) => keyword));

class OverBudget extends Error {}

export class Schemas {
  readonly #document: JsonObject;
  /** The schemas being copied, so that a recursive one ends. */
  readonly #enclosing = new Set<Json | undefined>();
  #use: Use = "input";
  #charactersLeft = 0;
  #workLeft = WORK_CHARACTERS;

  constructor(document: JsonObject) {
    this.#document = document;
  }

  /** Copies schemas that share one size limit, such as those of an operation's arguments. */
  copy(schemas: (Json | undefined)[], use: Use): JsonObject[] {
    this.#use = use;
    for (const depth of USES[use].depths) {
      this.#charactersLeft = USES[use].characters;
      this.#enclosing.clear();
      try {
        return schemas.map((schema) => this.#copy(schema, this.#merged(schema), depth));
      } catch (error) {
        if (!(error instanceof OverBudget)) throw error;
      }
    }
    throw new Unsupported(`its schema is over ${USES[use].characters} characters`);
  }

  #copy(source: Json | undefined, schema: JsonObject, depth: number): JsonObject {
    const copy = this.#ownKeywords(schema);
    this.#spend(JSON.stringify(copy).length);
    if (this.#enclosing.has(source) || this.#enclosing.size === NESTING) return copy;
    this.#enclosing.add(source);
    const inner = (child: Json | undefined, at = depth) =>
      this.#copy(child, this.#merged(child), at);
    const branches = listOf(schema.oneOf ?? schema.anyOf);
    if (branches.length > 0) {
      const nullable = schema.nullable === true ? [{ type: "null" }] : [];
      copy.anyOf = [...branches.map((branch) => inner(branch)), ...nullable];
    }
    if (schema.prefixItems) copy.prefixItems = listOf(schema.prefixItems).map((at) => inner(at));
    if (isObject(schema.items)) copy.items = inner(schema.items);
    if (depth > 0) {
      Object.assign(copy, this.#properties(schema, depth - 1));
      const more = schema.patternProperties ? true : schema.additionalProperties;
      if (isObject(more)) copy.additionalProperties = inner(more, depth - 1);
      else if (typeof more === "boolean") copy.additionalProperties = more;
    }
    this.#enclosing.delete(source);
    return copy;
  }

  #properties(schema: JsonObject, depth: number): JsonObject {
    const { hides, fields } = USES[this.#use];
    const required = new Set(listOf(schema.required).filter((name) => typeof name === "string"));
    const kept: [string, Json][] = [];
    for (const [name, source] of fieldsOf(schema.properties)) {
      const property = kept.length < fields && this.#merged(source);
      this.#spend(property ? 2 * name.length + 6 : 0);
      if (!property || property[hides] === true) required.delete(name);
      else kept.push([name, this.#copy(source, property, depth)]);
    }
    return {
      ...(kept.length > 0 && { properties: Object.fromEntries(kept) }),
      ...(required.size > 0 && { required: [...required] }),
    };
  }

  /** The keywords that hold no schema. */
  #ownKeywords(schema: JsonObject): JsonObject {
    const copy: JsonObject = {};
    const nullable = schema.nullable === true;
    const declared = [schema.type ?? (schema.properties ? "object" : [])].flat();
    const types = declared.every((type) => TYPES.includes(type)) ? [...new Set(declared)] : [];
    if (types.length > 0 && nullable && !types.includes("null")) types.push("null");
    if (types.length > 0) copy.type = types.length > 1 ? types : (types[0] as string);
    const choices = schema.const === undefined ? listOf(schema.enum) : [schema.const];
    // In YAML, the choices of a string that are not quoted, such as 01 or true, are no strings.
    const fits = (choice: Json) => isExact(choice) && (choice === null || isOfType(choice, types));
    if (choices.length > 0 && choices.length <= CHOICES[this.#use] && choices.every(fits)) {
      copy.enum = nullable && !choices.includes(null) ? [...choices, null] : choices;
    }
    if (this.#use === "output") return copy;

    const description = stringOf(schema.description);
    if (description) copy.description = clipEnd(description, DESCRIPTION_CHARACTERS);
    for (const { keyword, allowed } of CONSTRAINTS) {
      const value = schema[keyword];
      if (isExact(value) && allowed.safeParse(value).success) copy[keyword] = value;
    }
    // In OpenAPI 3.0 these are flags on the other bound.
    for (const [flag, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ] as const) {
      if (copy[flag] === true && bound in copy) copy[flag] = copy[bound] as Json;
      else if (typeof copy[flag] === "boolean") delete copy[flag];
    }
    return copy;
  }

  /**
   * A schema with its `$ref` and `allOf` merged in, since one part may require a property that
   * another marks read-only. The first part's keywords win, and properties add up.
   */
  #merged(schema: Json | undefined): JsonObject {
    if (!isObject(schema)) return {};
    if (schema.$ref === undefined && schema.allOf === undefined) return schema;
    const parts = new Set([schema]);
    for (const part of parts) {
      const target = typeof part.$ref === "string" ? lookUp(this.#document, part.$ref) : null;
      for (const next of [target, ...listOf(part.allOf).slice(0, MERGED_PARTS)]) {
        if (isObject(next) && parts.size < MERGED_PARTS) parts.add(next);
      }
    }
    const merged: JsonObject = {};
    const properties = new Map<string, Json>();
    for (const part of parts) {
      for (const keyword of KEYWORDS) {
        if (keyword in part && !(keyword in merged)) merged[keyword] = part[keyword] as Json;
      }
      for (const [name, property] of fieldsOf(part.properties)) {
        const earlier = properties.get(name);
        properties.set(name, earlier ? { allOf: [earlier, property] } : property);
      }
    }
    merged.required = [...parts].flatMap((part) => listOf(part.required));
    if (properties.size > 0) merged.properties = Object.fromEntries(properties);
    this.#work(10 * (parts.size + properties.size + merged.required.length));
    return merged;
  }

  #spend(characters: number): void {
    this.#work(characters + 1);
    this.#charactersLeft -= characters;
    if (this.#charactersLeft < 0) throw new OverBudget();
  }

  #work(characters: number): void {
    this.#workLeft -= characters;
    if (this.#workLeft < 0) throw documentTooLarge("has schemas that take too long to expand");
  }
}

/** A plain value that parsing cannot have rounded. A model would copy a rounded id into its call. */
function isExact(value: Json | undefined): value is Json {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return value === null || typeof value === "string" || typeof value === "boolean";
}

function isOfType(value: Json, types: Json[]): boolean {
  const isInteger = Number.isInteger(value) && types.includes("integer");
  return types.length === 0 || types.includes(typeof value) || isInteger;
}
