import { unescape as percentDecode } from "node:querystring";
import { BatonError } from "../../api/errors.ts";
import { objectOf } from "../../api/exact-json.ts";
import { type Json, type JsonObject, nestsDeeperThan } from "../../api/json.ts";
import { LIMITS } from "../../api/limits.ts";
import { clipEnd } from "../../api/text.ts";

export const DOCUMENT_BYTES = 20 * 1024 * 1024;
/**
 * Parsing takes memory for each key and item, so their punctuation is counted first. A YAML item
 * takes about three times as much as a JSON one. GitHub's document has 280,000 in either form.
 */
const FORMATS = {
  JSON: { punctuation: /[,[{]/g, items: 1_000_000 },
  YAML: { punctuation: /[,[{]|[:?-]\s/g, items: 400_000 },
};
/** The YAML parser holds a second copy of the text. */
const YAML_CHARACTERS = 12_000_000;
const REFERENCES_IN_A_ROW = 32;

/** Why one operation cannot be a tool. The rest of the document is still used. */
export class Unsupported extends Error {}

export function invalidDocument(fault: string): BatonError {
  return new BatonError("invalid_request", `The OpenAPI document ${fault}`);
}

export function documentTooLarge(fault: string): BatonError {
  return new BatonError(
    "too_large",
    `The OpenAPI document ${fault}. Remove the paths that your agents do not need, or split it.`,
  );
}

/** Parses JSON or YAML text, and checks that it is OpenAPI 3. */
export async function readDocument(given: string | JsonObject): Promise<JsonObject> {
  const document = objectOf(typeof given === "string" ? await parse(given) : given);
  const { openapi, swagger, swaggerVersion } = document;
  if (swagger ?? swaggerVersion) {
    throw invalidDocument(
      "is Swagger 2.0 or older, and Baton reads OpenAPI 3.0 and 3.1. Convert it, for example with `npx swagger2openapi`.",
    );
  }
  if (typeof openapi !== "string" && typeof openapi !== "number") {
    throw invalidDocument(
      'has no "openapi" field, so it is some other file. Give the http:// or https:// URL of an OpenAPI 3 document, or its content.',
    );
  }
  if (/^3(?:\.|$)/.test(String(openapi))) return document;
  throw invalidDocument("is not of version 3. Baton reads OpenAPI 3.0 and 3.1.");
}

// No message here quotes the text: a wrong file may be one that holds secrets.
async function parse(text: string): Promise<Json> {
  if (/^\s*</.test(text)) {
    throw invalidDocument(
      "is a web page or XML. Give the raw JSON or YAML file, which is often at /openapi.json.",
    );
  }
  if (/^\s*[{[]/.test(text)) return parseJson(text.trimStart());
  if (text.length > YAML_CHARACTERS) {
    throw documentTooLarge(
      `is over ${YAML_CHARACTERS} characters, the limit for YAML (JSON may be larger)`,
    );
  }
  checkItems(text, "YAML");
  // The `yaml` package builds a syntax tree first, which does not fit in a Worker for a large file.
  const { CORE_SCHEMA, load, mergeTag, YAMLException } = await import("js-yaml");
  try {
    const schema = CORE_SCHEMA.withTags(mergeTag);
    return load(text, { schema, json: true, maxDepth: LIMITS.jsonDepth }) as Json;
  } catch (error) {
    const mark = error instanceof YAMLException ? error.mark : undefined;
    const place = mark ? ` (at line ${mark.line + 1} column ${mark.column + 1})` : "";
    throw invalidDocument(`is neither JSON nor YAML${place}. Check that it is the right file.`);
  }
}

function parseJson(text: string): Json {
  checkItems(text, "JSON");
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) {
    throw documentTooLarge(`nests more than ${LIMITS.jsonDepth} levels deep`);
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    const place = /line \d+ column \d+/.exec((error as Error).message);
    throw invalidDocument(
      `is not valid JSON${place ? ` (at ${place[0]})` : ""}. Check that the file is whole.`,
    );
  }
}

function checkItems(text: string, format: keyof typeof FORMATS): void {
  const punctuation = new RegExp(FORMATS[format].punctuation);
  const { items } = FORMATS[format];
  for (let count = 0; punctuation.test(text); count++) {
    if (count < items) continue;
    throw documentTooLarge(`has over ${items} keys and items, the limit for ${format}`);
  }
}

/** What a `$ref` points to. Nothing is ever fetched. */
export function lookUp(document: JsonObject, reference: string): Json {
  const quoted = JSON.stringify(clipEnd(reference, 100));
  if (!reference.startsWith("#")) {
    throw new Unsupported(
      `it has a $ref to another file, ${quoted}; bundle the document into one file, for example with \`npx @redocly/cli bundle\``,
    );
  }
  let target: Json | undefined = reference.startsWith("#/") ? document : undefined;
  for (const step of reference.split("/").slice(1)) {
    const key = percentDecode(step).replaceAll("~1", "/").replaceAll("~0", "~");
    const holds: boolean = typeof target === "object" && !!target && Object.hasOwn(target, key);
    target = holds ? (target as JsonObject)[key] : undefined;
  }
  if (target !== undefined) return target;
  throw new Unsupported(`it has a $ref to ${quoted}, which the document does not define`);
}

/** A path item, parameter, body or response, each of which may be a `$ref`. */
export function dereference(document: JsonObject, node: Json | undefined): JsonObject {
  let found = objectOf(node);
  for (let steps = 0; typeof found.$ref === "string"; steps++) {
    if (steps === REFERENCES_IN_A_ROW) throw new Unsupported("its $refs go round in a circle");
    const { $ref, ...beside } = found;
    found = { ...objectOf(lookUp(document, $ref)), ...beside };
  }
  return found;
}

export const stringOf = (value: Json | undefined): string =>
  typeof value === "string" ? value.trim() : "";
