import { fieldsOf, isObject, listOf } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { requiredOf, SchemaDocument, typesOf } from "../../loader/schemas/schema.ts";

const either = (options: string[]) => `(${options.join(" | ")})`;
const some = (item: string) => `(${item} ("," ws ${item})*)?`;
const listRule = (item: string) => `"[" ws ${some(`${item} ws`)} "]"`;
const mapRule = (field: string) => `"{" ws ${some(field)} "}"`;
/** GBNF for the JSON of one value. It spells a string's escapes as JSON does. */
const exactly = (value: Json) => JSON.stringify(JSON.stringify(value));

/** White space is bounded, or a model could write nothing else until its cap. */
const JSON_RULES = [
  `value ::= object | array | string | number | boolean | null`,
  `object ::= ${mapRule('string ws ":" ws value ws')}`,
  `array ::= ${listRule("value")}`,
  String.raw`string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""`,
  `number ::= integer ("." [0-9]{1,40})? ([eE] [-+]? [0-9]{1,3})?`,
  `integer ::= "-"? ("0" | [1-9] [0-9]{0,39})`,
  `boolean ::= "true" | "false"`,
  `null ::= "null"`,
  String.raw`ws ::= [ \t\n]{0,24}`,
];

/**
 * GBNF for JSON with the schema's types, fields and choices. Bounds and patterns are left to the
 * validator. Endpoints' own converters each refuse some schemas, and all of them take this.
 */
export function outputGrammar(root: JsonObject): string {
  const document = new SchemaDocument(root);
  const names = new Map<JsonObject, string>();

  function nameOf(schema: Json | undefined): string {
    if (!isObject(schema)) return "value";
    if (!names.has(schema)) names.set(schema, `part${names.size}`);
    return names.get(schema) as string;
  }

  function optionsOf(view: JsonObject): string[] {
    const choices = view.const === undefined ? listOf(view.enum) : [view.const];
    if (choices.length > 0) return choices.map(exactly);
    const types = typesOf(view);
    if (types.length === 0) return ["value"];
    return types.map((type) => {
      if (type === "object") return objectRule(view);
      return type === "array" ? listRule(view.prefixItems ? "value" : nameOf(view.items)) : type;
    });
  }

  function objectRule(view: JsonObject): string {
    const required = new Set(requiredOf(view));
    const fields = new Map<string, Json | undefined>(fieldsOf(view.properties));
    for (const name of required) if (!fields.has(name)) fields.set(name, undefined);
    if (fields.size === 0)
      return mapRule(`string ws ":" ws ${nameOf(view.additionalProperties)} ws`);
    const rules = [...fields].map(([name, field]) => ({
      rule: `${exactly(name)} ws ":" ws ${nameOf(field)} ws`,
      optional: !required.has(name),
    }));
    const first = rules.findIndex(({ optional }) => !optional);
    if (first < 0) return mapRule(either(rules.map(({ rule }) => rule)));
    const inOrder = rules.map(({ rule, optional }, at) => {
      if (at <= first) return optional ? `(${rule} "," ws)?` : rule;
      return optional ? `("," ws ${rule})?` : `"," ws ${rule}`;
    });
    return `"{" ws ${inOrder.join(" ")} "}"`;
  }

  const rules = [`root ::= ws ${nameOf(root)}`];
  // The map grows as it is read, which is how a recursive schema gets each rule once.
  for (const [schema, name] of names) {
    const options = document.alternatives(schema).flatMap(optionsOf);
    rules.push(`${name} ::= ${options.join(" | ") || "value"}`);
  }
  return [...rules, ...JSON_RULES].join("\n");
}
