import { type JsonObject, listOf, objectOf } from "../../src/api/exact-json.ts";
import { label } from "../format.ts";
import { type Field, fieldsOf, type Hints } from "../forms/fields.ts";
import { type Loading, useLoad } from "../requests.ts";

/** One of the shapes that a request's body may have, such as a conductor among agents. */
export interface Variant {
  /** The value of its constant field, or else its first field's name. */
  key: string;
  /** The fields that have only one value. */
  constants: JsonObject;
  fields: Field[];
}

let api: Promise<JsonObject> | undefined;

/** The server's own schemas, so that a form has every field that this Baton takes. */
function openApi(): Promise<JsonObject> {
  api ??= fetch("/openapi.json")
    .then((response) => (response.ok ? response.json() : Promise.reject()))
    .catch(() => {
      api = undefined;
      throw new Error("The forms could not be loaded. Check that Baton is running.");
    });
  return api;
}

const titleOf = (name: string) =>
  label(name).replace(/\b(url|api|id)\b/gi, (word) => word.toUpperCase());

/** `route` is written as `PUT /v1/agents/{name}`. */
export function useVariants(route: string, hints: Hints): Loading<Variant[]> {
  return useLoad(async () => variantsOf(await openApi(), route, hints), [route]);
}

function variantsOf(api: JsonObject, route: string, hints: Hints): Variant[] {
  const [method = "", path = ""] = route.split(" ");
  const at = (keys: string[]) => keys.reduce((part, key) => objectOf(part[key]), api);
  const resolve = ({ $ref, ...schema }: JsonObject): JsonObject =>
    typeof $ref === "string" ? { ...at($ref.split("/").slice(1)), ...schema } : schema;

  const content = ["requestBody", "content", "application/json", "schema"];
  const body = resolve(at(["paths", path, method.toLowerCase(), ...content]));
  return listOf(body.oneOf ?? body.anyOf ?? [body]).map((option) => {
    const schema = resolve(objectOf(option));
    const properties = Object.entries(objectOf(schema.properties));
    const constants = properties.flatMap(([name, property]) => {
      const value = objectOf(property).const;
      return value === undefined ? [] : [[name, value] as const];
    });
    return {
      key: String(constants[0]?.[1] ?? properties[0]?.[0]),
      constants: Object.fromEntries(constants),
      fields: fieldsOf(schema, { hints, resolve, titleOf }),
    };
  });
}
