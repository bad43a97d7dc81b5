import { fieldsOf, isObject, objectFrom } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { joinWithin, oneLine } from "../text/quoting.ts";
import type { Mistake, Voice } from "../text/wording.ts";
import { coerce, idIn, isOmitted, withIntegers } from "./coercion.ts";
import { explainFaults } from "./faults.ts";
import type { Parameter, Parameters } from "./parameters.ts";
import { typesOf } from "./schema.ts";

export interface WrittenArguments {
  positional: Json[];
  keywords: JsonObject;
}

/** Turns arguments as a model wrote them into what the server expects, or says what is wrong. */
export function bindArguments(
  parameters: Parameters,
  written: WrittenArguments,
  voice: Voice,
): { arguments: JsonObject } | Mistake {
  const { validator } = parameters;
  validator.restart([written.positional, written.keywords]);
  const given = nameArguments(parameters, unwrapDict(parameters, written), voice);
  if (typeof given === "string") return { error: given };
  const missing = parameters.entries.filter(({ name, required }) => required && !given.has(name));
  if (missing.length > 0) {
    const names = missing.map((parameter) => oneLine(parameter[voice.spelling], 80));
    return { error: voice.words.missingArguments(names.length, joinWithin(names, ", ", 300)) };
  }
  const values = objectFrom(
    [...given].flatMap(([name, value]) => {
      const parameter = parameters.exact(name);
      if (!parameter?.required && isOmitted(parameters, value, parameter?.schema)) return [];
      const meant = idIn(parameters, name, value, parameter?.schema);
      const mended = coerce(parameters, meant, parameter?.schema);
      return [[name, withIntegers(parameters.document, mended, parameter?.schema)] as const];
    }),
  );
  validator.restart(values);
  const faults = validator.faults(values);
  if (faults.length > 0) return { error: explainFaults(parameters, values, faults, voice) };
  return { arguments: values };
}

/** `tool({"city": "Oslo"})` means `tool(city="Oslo")`, unless the dict can be the first argument. */
function unwrapDict(parameters: Parameters, written: WrittenArguments): WrittenArguments {
  const [dict, ...others] = written.positional;
  if (!isObject(dict) || others.length > 0 || Object.keys(written.keywords).length > 0)
    return written;
  const [first] = parameters.entries;
  const unwrapped = { positional: [], keywords: dict };
  if (!first || !parameters.document.alternatives(first.schema).some(mayBeDict)) return unwrapped;
  const keys = Object.keys(dict);
  const namesParameters = keys.length > 0 && keys.every((key) => parameters.find(key));
  return namesParameters && !fitsAsFirst(parameters, first, dict) ? unwrapped : written;
}

function mayBeDict(view: JsonObject): boolean {
  return typesOf(view).length === 0 || typesOf(view).includes("object");
}

/** Asked of a dict whose keys all name parameters: it stays whole if they are also its own. */
function fitsAsFirst(parameters: Parameters, first: Parameter, dict: JsonObject): boolean {
  if (parameters.entries[1]?.required || !parameters.validator.accepts(dict, first.schema))
    return false;
  const namesItself = Object.keys(dict).some((key) => parameters.find(key) === first);
  const declared = parameters.document
    .alternatives(first.schema)
    .flatMap((view) => fieldsOf(view.properties));
  return !namesItself || declared.some(([key]) => parameters.find(key) === first);
}

/** The values under the server's own names, or what is wrong with the names. */
function nameArguments(
  parameters: Parameters,
  { positional, keywords }: WrittenArguments,
  { words, spelling }: Voice,
): Map<string, Json> | string {
  const given = new Map<string, Json>();
  for (const [at, value] of positional.entries()) {
    const parameter = parameters.entries[at];
    if (!parameter) return words.tooManyArguments(at, positional.length);
    given.set(parameter.name, value);
  }
  for (const [key, value] of Object.entries(keywords)) {
    const parameter = parameters.open ? parameters.exact(key) : parameters.find(key);
    if (!parameter && !parameters.open) {
      return words.noArgument(key) + words.didYouMean(parameters.nearest(key)?.[spelling]);
    }
    const name = parameter?.name ?? key;
    if (given.has(name)) return words.givenTwice(key);
    given.set(name, value);
  }
  return given;
}
