import { invalidField } from "../../api/errors.ts";
import { parseExact } from "../../api/exact-json.ts";
import { type Json, type JsonObject, tryParse } from "../../api/json.ts";
import { StrictValidator } from "../../loader/schemas/strict-validator.ts";
import { Cursor, literalOf, tryReading, Unreadable, written } from "../../models/literals.ts";
import { agentOf, type RunSettings } from "../journal/run-store.ts";
import type { OutputWords } from "./wording.ts";

/** How often an answer that does not fit goes back to a model. */
export const MAX_OUTPUT_REPAIRS = 3;
const MOST_VALUES = 20;

const FENCED = /^[ \t]*```+[\w-]*[ \t]*\r?\n([\s\S]*?)```/m;
/** A list in the middle of a sentence, such as [1], is no answer. */
const VALUE_START = /\{\s{0,200}(?:["'}]|\w{1,100}:)|\[(?<=(?:^|[:`])[ \t]{0,20}\[)/gm;

export type OutputReading = { value: Json } | { fault: string };

/** The run's own, or else its agent's. Workers do not inherit it. */
export const outputSchemaOf = (settings: RunSettings): JsonObject | undefined =>
  settings.outputSchema ?? agentOf(settings)?.output_schema;

/** Refuses a schema that no answer could be checked against. */
export function checkOutputSchema(schema: JsonObject | undefined, field = "output_schema"): void {
  const fault = schema && new StrictValidator(schema).schemaFault();
  if (fault) throw invalidField(field, `${fault}.`);
}

export const invalidOutput = (tries: number, fault: string): string =>
  `No answer fitted output_schema in ${tries} ${tries === 1 ? "try" : "tries"}. Simplify the schema, use a stronger model, or set constrained_decoding on its endpoint. The last fault: ${fault}`;

/**
 * The value that an answer gives, if it fits. Nothing is converted or left out. `isValue` says that
 * a program gave the answer, so that a string is first taken as it is, and only then read as JSON.
 */
export function readOutput(
  words: OutputWords,
  schema: JsonObject,
  answer: Json,
  isValue = false,
): OutputReading {
  const validator = new StrictValidator(schema);
  const check = (value: Json): OutputReading => {
    const misfit = validator.misfit(value);
    if (misfit === undefined) return { value };
    return { fault: misfit ? words.at(misfit.path, misfit.fault) : words.tooCostly };
  };
  const asItIs = check(answer);
  if (typeof answer !== "string" || (isValue && "value" in asItIs)) return asItIs;

  const found = valuesIn(answer.trim());
  const readings = found instanceof Unreadable ? [] : found.map(check);
  const fitting = readings.filter((reading) => "value" in reading);
  const [first] = fitting;
  if (
    first &&
    fitting.every(({ value }) => JSON.stringify(value) === JSON.stringify(first.value))
  ) {
    return first;
  }
  if ("value" in asItIs) return asItIs;
  if (first) return { fault: words.several };
  if (found instanceof Unreadable) return { fault: words.unreadable(found.message) };
  return readings.at(-1) ?? (schema.type === "string" ? asItIs : { fault: words.noJson });
}

/** The text's one value, or the objects and lists in its prose. Never a part of another value. */
function valuesIn(text: string): Json[] | Unreadable {
  const whole = wholeValue(text);
  if (whole !== undefined) return [whole];
  const values: Json[] = [];
  const starts = new RegExp(VALUE_START);
  for (let start = starts.exec(text); start; start = starts.exec(text)) {
    const cursor = new Cursor(text, start.index);
    const literal = tryReading(() => cursor.literal());
    if (literal instanceof Unreadable) return literal;
    if (values.push(parseExact(written(literal))) > MOST_VALUES) return [];
    starts.lastIndex = cursor.at;
  }
  const fenced = values.length === 0 ? wholeValue(FENCED.exec(text)?.[1] ?? "") : undefined;
  return fenced === undefined ? values : [fenced];
}

/** Models also write Python's quotes and constants, and leave a comma at the end. */
function wholeValue(text: string): Json | undefined {
  const json = tryParse(text);
  if (json !== undefined) return json;
  const literal = literalOf(text);
  return literal instanceof Unreadable ? undefined : parseExact(written(literal));
}
