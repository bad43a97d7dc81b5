import { unescape as percentDecode } from "node:querystring";
import { fieldsOf, isObject, listOf } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";

const ONE_SCHEMA = `items additionalItems additionalProperties contains propertyNames not if then
  else prefixItems allOf anyOf oneOf`.split(/\s+/);
const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas"];
/** How many `$ref` and `allOf` members are merged into one view. */
const MERGED_PARTS = 32;

export function numberOf(value: Json | undefined): number | undefined {
  return typeof value === "number" ? value : undefined;
}

export function requiredOf(schema: JsonObject): string[] {
  return listOf(schema.required).filter((name) => typeof name === "string");
}

export function branchesOf(schema: JsonObject): Json[] {
  return [...listOf(schema.anyOf), ...listOf(schema.oneOf)];
}

/** The JSON types that a schema declares or, failing that, implies. Empty means any. */
export function typesOf(schema: JsonObject): string[] {
  const types = [schema.type].flat().filter((type) => typeof type === "string");
  if (types.length > 0) return schema.nullable === true ? [...types, "null"] : types;
  if (isObject(schema.properties)) return ["object"];
  return schema.items === undefined ? [] : ["array"];
}

/** One tool's JSON Schema. References resolve within it: nothing is ever fetched. */
export class SchemaDocument {
  readonly root: JsonObject;
  #anchors: Map<string, JsonObject> | undefined;
  readonly #views = new Map<Json | undefined, JsonObject>();

  constructor(root: JsonObject) {
    this.root = root;
  }

  resolve(reference: string): JsonObject | boolean | undefined {
    const [base = "", fragment = ""] = reference.split("#", 2);
    const isAnchor = fragment !== "" && !fragment.startsWith("/");
    if (isAnchor) return this.#anchor(`#${fragment}`);
    let target: Json | undefined = base === "" ? this.root : this.#anchor(base);
    for (const step of fragment.split("/").slice(1)) {
      const key = pointerKey(step);
      const holds: boolean =
        typeof target === "object" && target !== null && Object.hasOwn(target, key);
      target = holds ? (target as JsonObject)[key] : undefined;
    }
    return isObject(target) || typeof target === "boolean" ? target : undefined;
  }

  /** A reference that arguments can reach and that leads nowhere, if there is one. */
  danglingReference(): string | undefined {
    const reached = new Set<Json>([this.root]);
    for (const schema of reached) {
      if (!isObject(schema)) continue;
      for (const child of subschemas(schema)) reached.add(child);
      if (typeof schema.$ref !== "string") continue;
      const target = this.resolve(schema.$ref);
      if (target === undefined) return schema.$ref;
      reached.add(target);
    }
    return undefined;
  }

  /** A schema with its `$ref` and `allOf` merged in: good for describing, not for validating. */
  view(schema: Json | undefined): JsonObject {
    if (!isObject(schema)) return {};
    if (schema.$ref === undefined && schema.allOf === undefined) return schema;
    const view = this.#views.get(schema) ?? merge(this.#parts(schema));
    this.#views.set(schema, view);
    return view;
  }

  /** The views of a union's members, or of the schema itself if it is no union. */
  alternatives(schema: Json | undefined): JsonObject[] {
    const members = new Set<Json | undefined>([schema]);
    const views: JsonObject[] = [];
    for (const member of members) {
      const view = this.view(member);
      const branches = view.type === undefined ? branchesOf(view) : [];
      if (branches.length === 0 || view.properties || members.size > MERGED_PARTS) views.push(view);
      else for (const branch of branches) members.add(branch);
    }
    return views;
  }

  /** The schema of one item or field of a value, over all the members of a union. */
  inside(schema: Json | undefined, key: string | number): { anyOf: Json[] } {
    const anyOf = this.alternatives(schema).flatMap((view) => {
      if (typeof key === "number")
        return listOf(view.prefixItems ?? view.items)[key] ?? view.items ?? [];
      const { properties, additionalProperties } = view;
      if (isObject(properties) && Object.hasOwn(properties, key)) return properties[key] ?? [];
      return isObject(additionalProperties) ? additionalProperties : [];
    });
    return { anyOf };
  }

  #parts(schema: JsonObject): JsonObject[] {
    const parts = new Set([schema]);
    for (const part of parts) {
      const target = typeof part.$ref === "string" ? this.resolve(part.$ref) : undefined;
      for (const next of [target, ...listOf(part.allOf)]) {
        if (isObject(next) && parts.size < MERGED_PARTS) parts.add(next);
      }
    }
    return [...parts];
  }

  #anchor(name: string): JsonObject | undefined {
    this.#anchors ??= findAnchors(this.root);
    return this.#anchors.get(name);
  }
}

function subschemas(schema: JsonObject): Json[] {
  return [
    ...ONE_SCHEMA.flatMap((keyword) => schema[keyword] ?? []),
    ...SCHEMA_MAPS.flatMap((keyword) => fieldsOf(schema[keyword]).map(([, child]) => child)),
  ];
}

function findAnchors(root: JsonObject): Map<string, JsonObject> {
  const anchors = new Map<string, JsonObject>();
  const reached = new Set<Json>([root]);
  for (const schema of reached) {
    if (!isObject(schema)) continue;
    if (typeof schema.$id === "string") anchors.set(schema.$id.replace(/#$/, ""), schema);
    if (typeof schema.$anchor === "string") anchors.set(`#${schema.$anchor}`, schema);
    for (const child of subschemas(schema)) reached.add(child);
    for (const [, child] of [...fieldsOf(schema.$defs), ...fieldsOf(schema.definitions)]) {
      reached.add(child);
    }
  }
  return anchors;
}

/** One step of a JSON Pointer in a URI's fragment. */
export function pointerKey(step: string): string {
  return percentDecode(step).replaceAll("~1", "/").replaceAll("~0", "~");
}

/** The first part's keywords win, except that properties add up. */
function merge(parts: JsonObject[]): JsonObject {
  const merged = Object.fromEntries(parts.toReversed().flatMap((part) => Object.entries(part)));
  const maps = parts.map((part) => part.properties).filter(isObject);
  // A single map is kept as it is, since a recursive type is recognised by its identity.
  if (maps.length > 1) merged.properties = Object.fromEntries(maps.flatMap(fieldsOf));
  merged.required = parts.flatMap(requiredOf);
  return merged;
}
