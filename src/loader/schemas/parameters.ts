import { fieldsOf, isObject } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { parameterAliases } from "../names/aliases.ts";
import { NameIndex } from "../names/name-index.ts";
import { branchesOf, requiredOf, SchemaDocument } from "./schema.ts";
import { Validator } from "./validator.ts";

export interface Parameter {
  name: string;
  alias: string;
  schema: Json;
  required: boolean;
}

/** A tool's input schema, read as a function's parameters. */
export class Parameters extends NameIndex<Parameter> {
  readonly document: SchemaDocument;
  readonly validator: Validator;
  /** Whether the tool takes names that it does not list. */
  readonly open: boolean;

  constructor(inputSchema: JsonObject) {
    const document = new SchemaDocument(inputSchema);
    const root = document.view(inputSchema);
    const shapes = [root, ...branchesOf(root).map((branch) => document.view(branch))];
    super(listParameters(shapes, new Set(requiredOf(root))));
    this.document = document;
    this.validator = new Validator(document);
    this.open = isOpen(shapes);
  }
}

/** Required ones first, as Python wants. Positional arguments follow the same order. */
function listParameters(shapes: JsonObject[], required: Set<string>): Parameter[] {
  const declared = Map.groupBy(
    shapes.flatMap((shape) => fieldsOf(shape.properties)),
    ([name]) => name,
  );
  const names = [...new Set([...declared.keys(), ...required])];
  const aliases = parameterAliases(names);
  return names
    .map((name) => {
      const schemas = (declared.get(name) ?? []).map(([, schema]) => schema);
      const schema = schemas.length > 1 ? { anyOf: schemas } : (schemas[0] ?? {});
      return { name, alias: aliases.get(name) ?? name, schema, required: required.has(name) };
    })
    .sort((left, right) => Number(right.required) - Number(left.required));
}

/**
 * JSON Schema allows unlisted names by default, but servers ignore them, so a misspelt filter
 * would pass unnoticed. They count as allowed only if the schema says so or lists nothing.
 */
function isOpen(shapes: JsonObject[]): boolean {
  if (shapes.some((shape) => shape.additionalProperties || shape.patternProperties)) return true;
  return shapes.every(
    (shape) => !isObject(shape.properties) && shape.additionalProperties !== false,
  );
}
