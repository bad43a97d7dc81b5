import { typedNumber } from "../../client/text.ts";
import { isObject } from "../../src/api/exact-json.ts";
import type { Json, JsonObject } from "../../src/api/json.ts";

const MOST_FIELDS = 100;
const MOST_CHOICES = 1000;

/** One property of the flat schema with which a server asks its questions. */
export interface Field {
  name: string;
  title: string;
  description?: string;
  kind: "text" | "number" | "integer" | "boolean" | "one" | "many";
  required: boolean;
  initial?: Json;
  choices: { value: Json; title: string }[];
  schema: JsonObject;
}

// A server's schema was never checked, so any part of it may have any type.
const objectOf = (value?: Json): JsonObject => (isObject(value) ? value : {});
const listOf = (value?: Json): Json[] => (Array.isArray(value) ? value : []);
const textOf = (value?: Json) => (typeof value === "string" ? value : undefined);

export function fieldsOf(form: JsonObject | undefined): Field[] {
  const properties = Object.entries(objectOf(form?.properties)).slice(0, MOST_FIELDS);
  const required = new Set(listOf(form?.required));
  return properties.map(([name, property]) => {
    const schema = objectOf(property);
    const choices = choicesOf(schema.type === "array" ? objectOf(schema.items) : schema);
    return {
      name,
      title: textOf(schema.title) ?? name,
      description: textOf(schema.description),
      kind: kindOf(schema.type, choices.length > 0),
      required: required.has(name),
      initial: schema.default,
      choices,
      schema,
    };
  });
}

function kindOf(type: Json | undefined, hasChoices: boolean): Field["kind"] {
  if (type === "array") return "many";
  if (hasChoices) return "one";
  return type === "number" || type === "integer" || type === "boolean" ? type : "text";
}

function choicesOf(schema: JsonObject): Field["choices"] {
  const names = listOf(schema.enumNames);
  const plain = listOf(schema.enum).map((value, at) => ({ const: value, title: names[at] }));
  return [...plain, ...listOf(schema.oneOf ?? schema.anyOf).map(objectOf)]
    .slice(0, MOST_CHOICES)
    .map(({ const: value = null, title }) => ({
      value,
      title: textOf(title) ?? textOf(value) ?? JSON.stringify(value),
    }));
}

/** Inputs and choices are named by position, so that no outside name lands on the form element. */
export const inputName = (position: number): string => `field-${position}`;

export function contentOf(fields: Field[], form: FormData): JsonObject {
  return Object.fromEntries(
    fields.flatMap((field, at) => {
      const value = answerTo(field, form.getAll(inputName(at)).map(String).filter(Boolean));
      return value === undefined ? [] : [[field.name, value]];
    }),
  );
}

function answerTo({ kind, choices, required, schema }: Field, given: string[]): Json | undefined {
  const [first] = given;
  const chosen = given.map((position) => choices[Number(position)]?.value ?? null);
  if (kind === "boolean") return first !== undefined;
  if (first === undefined) return kind === "many" && required ? [] : undefined;
  if (kind === "one") return chosen[0];
  if (kind === "many") return chosen;
  if (kind !== "text") return typedNumber(first);
  return schema.format === "date-time" ? new Date(first).toISOString() : first;
}
