import { fieldsOf, isObject, listOf } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { requiredOf, type SchemaDocument, typesOf } from "../schemas/schema.ts";
import { joinWithin, pythonLiteral, quote } from "./quoting.ts";

const SCALARS = new Map([
  ["string", "str"],
  ["integer", "int"],
  ["number", "float"],
  ["boolean", "bool"],
  ["null", "None"],
]);
const DEPTH = 4;
const SCHEMAS_PER_TYPE = 60;
const CHOICE_BYTES = 300;
const TYPE_BYTES = 700;

/** A schema as a short Python type. A dict shows its keys, with `?` after an optional one. */
export function pythonType(document: SchemaDocument, schema: Json | undefined): string {
  let budget = SCHEMAS_PER_TYPE;
  /** The dicts being written, so that a recursive one is written once. */
  const enclosing = new Set<Json | undefined>();

  function union(member: Json | undefined, depth: number): string {
    if (budget-- <= 0) return "Any";
    const types = document
      .alternatives(member)
      .slice(0, SCHEMAS_PER_TYPE)
      .flatMap((view) => single(view, depth));
    return joinWithin([...new Set(types)], " | ", TYPE_BYTES) || "Any";
  }

  function single(view: JsonObject, depth: number): string[] {
    const choices = view.const === undefined ? listOf(view.enum) : [view.const];
    if (choices.length > 0)
      return [joinWithin(choices.values().map(pythonLiteral), " | ", CHOICE_BYTES)];
    const types = typesOf(view).map((type) => {
      if (type === "array") return list(view, depth);
      return type === "object" ? dict(view, depth) : (SCALARS.get(type) ?? "Any");
    });
    return types.length > 0 ? types : ["Any"];
  }

  function list(view: JsonObject, depth: number): string {
    if (depth >= DEPTH) return "list";
    const tuple = listOf(view.prefixItems ?? view.items).map((item) => union(item, depth + 1));
    if (tuple.length > 0) return `[${joinWithin(tuple, ", ", TYPE_BYTES / 2)}]`;
    const item = union(view.items, depth + 1);
    return item === "Any" ? "list" : `list[${item}]`;
  }

  function dict(view: JsonObject, depth: number): string {
    if (depth >= DEPTH || budget <= 0 || enclosing.has(view.properties)) return "dict";
    if (fieldsOf(view.properties).length === 0) {
      const { additionalProperties } = view;
      const value = isObject(additionalProperties) ? union(additionalProperties, depth + 1) : "Any";
      return value === "Any" ? "dict" : `dict[str, ${value}]`;
    }
    const required = new Set(requiredOf(view));
    enclosing.add(view.properties);
    const fields = fieldsOf(view.properties)
      .sort(([left], [right]) => Number(required.has(right)) - Number(required.has(left)))
      .values()
      .map(
        ([key, field]) =>
          `${quote(key)}${required.has(key) ? "" : "?"}: ${union(field, depth + 1)}`,
      );
    // Each level has less room than the one around it, so that it always fits there.
    const text = joinWithin(fields, ", ", TYPE_BYTES - 100 * (depth + 1));
    enclosing.delete(view.properties);
    return `{${text}}`;
  }

  return union(schema, 0);
}
