import { JsonObject } from "./json.ts";

const OUTPUT_SCHEMA_CHARACTERS = 64_000;

/** Its keywords are checked by `checkOutputSchema`. Its numbers are compared as doubles. */
export const OutputSchema = JsonObject.refine(
  (schema) => JSON.stringify(schema).length <= OUTPUT_SCHEMA_CHARACTERS,
  `give at most ${OUTPUT_SCHEMA_CHARACTERS} characters of JSON, since the model reads all of it`,
).overwrite((schema) => JSON.parse(JSON.stringify(schema)));
