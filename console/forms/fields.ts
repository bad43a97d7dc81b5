import {
  isObject,
  type Json,
  type JsonObject,
  listOf,
  objectOf,
} from "../../src/api/exact-json.ts";

const MOST_FIELDS = 100;
const MOST_CHOICES = 1000;
const MOST_LEVELS = 6;

export type Reference = "endpoints" | "servers" | "agents";

/** What a schema cannot say about how to show a field. */
export interface Hint {
  title?: string;
  description?: string;
  placeholder?: string;
  /** `secret` is typed unseen. A `private` text is seen, but may hold a key. Neither is stored. */
  as?: "prose" | "code" | "json" | "secret" | "private" | "check";
  /** It is the name of one of these. */
  of?: Reference;
  /** The form neither shows it nor changes it. */
  hidden?: boolean;
  /** The title under which a group folds its fields. */
  folded?: string;
  /** For each form that it may take. */
  forms?: string[];
}

/** By dotted path, without positions: `workers.model`. An item of a list is `servers[]`. */
export type Hints = Record<string, Hint>;

type Shape =
  | { kind: "text" | "secret" | "number" | "boolean" | "json" }
  | { kind: "one" | "many"; choices: { value: Json; title: string }[] }
  | { kind: "list" | "map"; item: Field }
  | { kind: "group"; fields: Field[] }
  | { kind: "either"; forms: Field[] };

/** One value of a JSON Schema, and the control that edits it. */
export type Field = Shape &
  Omit<Hint, "forms"> & { name: string; title: string; required: boolean; schema: JsonObject };

export interface Reading {
  hints?: Hints;
  /** Follows a `$ref`. */
  resolve?(schema: JsonObject): JsonObject;
  titleOf?(name: string): string;
}

// A tool server's schema was never checked, so any part of it may have any type.
const textOf = (value?: Json) => (typeof value === "string" ? value : undefined);

/** The properties of an object's schema. One that can have only one value is left out. */
export function fieldsOf(
  form: Json | undefined,
  reading: Reading = {},
  at: string[] = [],
): Field[] {
  const { properties, required } = objectOf(form);
  return Object.entries(objectOf(properties))
    .slice(0, MOST_FIELDS)
    .filter(([, schema]) => objectOf(schema).const === undefined)
    .map(([name, schema]) => fieldOf(name, schema, listOf(required).includes(name), reading, at))
    .filter(({ hidden }) => !hidden);
}

function fieldOf(
  name: string,
  given: Json | undefined,
  required: boolean,
  reading: Reading,
  above: string[],
): Field {
  const { hints = {}, resolve = (schema) => schema, titleOf = (name) => name } = reading;
  const schema = resolve(objectOf(given));
  const at = [...above, name];
  const path = at
    .join(".")
    .replace(/(\.\[\])+(?=\.\w)/g, "")
    .replaceAll(".[]", "[]");
  const { forms, ...hint } = (Object.hasOwn(hints, path) && hints[path]) || {};
  const inner = (part: string, schema?: Json) => fieldOf(part, schema, true, reading, at);

  function shape(): Shape {
    if (hint.as === "json" || at.length > MOST_LEVELS) return { kind: "json" };
    if (hint.as === "secret" || hint.as === "private") return { kind: "secret" };
    const choices = choicesOf(schema);
    if (choices.length > 0 || hint.of) return { kind: "one", choices };
    const options = listOf(schema.anyOf ?? schema.oneOf).slice(0, MOST_FIELDS);
    if (options.length > 0) {
      const formOf = (option: Json, position: number): Field => ({
        ...inner("[]", option),
        title: forms?.[position] ?? `Form ${position + 1}`,
      });
      return { kind: "either", forms: options.map(formOf) };
    }
    if (schema.type === "array") {
      const choices = choicesOf(objectOf(schema.items));
      if (choices.length > 0) return { kind: "many", choices };
      return { kind: "list", item: inner("[]", schema.items) };
    }
    if (schema.type === "object") {
      if (schema.properties) return { kind: "group", fields: fieldsOf(schema, reading, at) };
      const values = schema.additionalProperties;
      const isTexts = isObject(values) && values.type === "string";
      return isTexts ? { kind: "map", item: inner("[]", values) } : { kind: "json" };
    }
    if (schema.type === "number" || schema.type === "integer") return { kind: "number" };
    return { kind: schema.type === "boolean" ? "boolean" : "text" };
  }

  return {
    name,
    title: textOf(schema.title) ?? titleOf(name),
    description: textOf(schema.description),
    required,
    schema,
    ...hint,
    ...shape(),
  };
}

function choicesOf(schema: JsonObject): { value: Json; title: string }[] {
  const names = listOf(schema.enumNames);
  const plain = listOf(schema.enum).map((value, at) => ({ const: value, title: names[at] }));
  const listed = listOf(schema.oneOf ?? schema.anyOf ?? [schema]).map(objectOf);
  const constants = listed.every((option) => option.const !== undefined) ? listed : [];
  return [...plain, ...constants].slice(0, MOST_CHOICES).map(({ const: value = null, title }) => ({
    value,
    title: textOf(title) ?? textOf(value) ?? JSON.stringify(value),
  }));
}
