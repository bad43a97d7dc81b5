import { Buffer } from "node:buffer";
import { fieldsOf, isObject } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { wrapsResult } from "../../api/results.ts";
import { clipEnd } from "../../api/text.ts";
import { exampleArguments } from "../schemas/examples.ts";
import type { Parameter, Parameters } from "../schemas/parameters.ts";
import { SchemaDocument } from "../schemas/schema.ts";
import { pythonType } from "./python-types.ts";
import { joinWithin, leading, oneLine, pythonLiteral } from "./quoting.ts";
import type { Spelling } from "./wording.ts";

const DESCRIPTION_CHARACTERS = 1_000;
const BRIEF_DESCRIPTION_CHARACTERS = 240;
const BRIEF_BYTES = 1_600;
const NOTE_CHARACTERS = 200;
const NOTED_PARAMETERS = 60;
const NOTED_KEYS = 20;
const NOTES_BYTES = 1_500;
const PARAMETERS_BYTES = 2_500;
const DEFAULT_CHARACTERS = 60;
const EXAMPLE_CHARACTERS = 1_500;
const NOTED_KEYWORDS = ["format", "pattern", "minimum", "maximum", "minItems", "maxItems"];

export interface Callable {
  /** What the model writes before the parentheses. */
  callee: string;
  description: string;
  parameters: Parameters;
  outputSchema?: JsonObject;
}

/** The line `server.tool(city: str, days: int = 1)`. */
export function signatureLine({ callee, parameters }: Callable, spelling: Spelling): string {
  const listed = parameters.entries.values().map((parameter) => {
    const type = pythonType(parameters.document, parameter.schema);
    const name = spelling === "alias" ? parameter.alias : oneLine(parameter.name, NOTE_CHARACTERS);
    return `${name}: ${type}${parameter.required ? "" : ` = ${defaultOf(parameters, parameter)}`}`;
  });
  if (parameters.open && parameters.entries.length === 0) return `${callee}(**arguments)`;
  return `${callee}(${joinWithin(listed, ", ", PARAMETERS_BYTES)})`;
}

/** All that a model needs to call a tool. Third-party prose only ever follows a `#`. */
export function signature(callable: Callable): string {
  const example = exampleCall(callable);
  return commented(callable) + (example ? `\n  Example: ${example}` : "");
}

/** For a tool that the model did not ask for, and may not need. */
export function briefSignature(callable: Callable): string {
  // Whole sentences, if the first one fits.
  const start = oneLine(callable.description, BRIEF_DESCRIPTION_CHARACTERS);
  const description = (start.endsWith("…") && /^.*[.!?。](?= )/.exec(start)?.[0]) || start;
  const [line = "", ...comments] = commented({ ...callable, description }).split("\n");
  const first = clipEnd(line, BRIEF_BYTES / 2);
  const room = BRIEF_BYTES - Buffer.byteLength(first);
  return [first, ...leading(comments, room, (comment) => comment)].join("\n");
}

function returnType(schema: JsonObject): string {
  const wrapped = wrapsResult(schema) && isObject(schema.properties) && schema.properties.result;
  return pythonType(new SchemaDocument(schema), wrapped || schema);
}

function commented(callable: Callable): string {
  const { description, parameters, outputSchema } = callable;
  const returned = outputSchema && returnType(outputSchema);
  const notes = parameters.entries
    .slice(0, NOTED_PARAMETERS)
    .flatMap(({ alias, schema }) => notesOn(parameters.document, schema, alias));
  // A parameter's own note matters more than those on its keys.
  const ranked = notes.toSorted((left, right) => left.depth - right.depth);
  const kept = new Set(leading(ranked, NOTES_BYTES, (note) => note.text));
  const comments = [
    oneLine(description, DESCRIPTION_CHARACTERS),
    ...notes.filter((note) => kept.has(note)).map((note) => note.text),
  ];
  return [
    signatureLine(callable, "alias") + (returned ? ` -> ${returned}` : ""),
    ...comments.filter(Boolean).map((comment) => `  # ${comment}`),
  ].join("\n");
}

export function exampleCall({ callee, parameters }: Callable): string | null {
  const example = exampleArguments(parameters);
  if (!example) return null;
  const keywords: string[] = [];
  for (const [name, value] of Object.entries(example)) {
    const parameter = parameters.exact(name);
    if (!parameter) return null;
    keywords.push(`${parameter.alias}=${pythonLiteral(value)}`);
  }
  const call = `${callee}(${keywords.join(", ")})`;
  return call.length <= EXAMPLE_CHARACTERS ? call : null;
}

function defaultOf({ document }: Parameters, { schema }: Parameter): string {
  const literal = pythonLiteral(document.view(schema).default ?? null);
  return literal.length <= DEFAULT_CHARACTERS ? literal : "None";
}

function notesOn(document: SchemaDocument, schema: Json, path: string) {
  const keys = document
    .alternatives(schema)
    .slice(0, NOTED_KEYS)
    .flatMap((view) =>
      fieldsOf((isObject(view.items) ? document.view(view.items) : view).properties),
    )
    .slice(0, NOTED_KEYS);
  return [
    { depth: 0, text: note(document, schema, path) },
    ...keys.map(([key, field]) => ({
      depth: 1,
      text: note(document, field, `${path} key ${oneLine(key, 60)}`),
    })),
  ].filter(({ text }) => text !== "");
}

function note(document: SchemaDocument, schema: Json, path: string): string {
  const view = { ...document.alternatives(schema)[0], ...document.view(schema) };
  const bounds = NOTED_KEYWORDS.filter((keyword) => isWorthNoting(view[keyword])).map(
    (keyword) => `${keyword} ${view[keyword]}`,
  );
  const prose = typeof view.description === "string" ? view.description : "";
  const parts = [oneLine(prose, NOTE_CHARACTERS)];
  if (bounds.length > 0) parts.push(`(${oneLine(bounds.join(", "), NOTE_CHARACTERS / 2)})`);
  const text = parts.join(" ").trim();
  return text && `${path}: ${text}`;
}

/** Zod bounds every integer by the largest safe one, which tells a reader nothing. */
function isWorthNoting(value: Json | undefined): boolean {
  if (typeof value === "number") return Math.abs(value) < Number.MAX_SAFE_INTEGER;
  return typeof value === "string";
}
