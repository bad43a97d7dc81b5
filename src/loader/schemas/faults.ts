import type { OutputUnit } from "@cfworker/json-schema";
import { listOf } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { clipEnd } from "../../api/text.ts";
import { NameIndex } from "../names/name-index.ts";
import { pythonType } from "../text/python-types.ts";
import { oneLine, pythonLiteral, quote } from "../text/quoting.ts";
import type { Spelling, Voice } from "../text/wording.ts";
import type { Parameters } from "./parameters.ts";
import { pointerKey } from "./schema.ts";

/** These only say that something inside them failed. */
const WRAPPERS = new Set(
  "properties additionalProperties items prefixItems $ref allOf anyOf if".split(" "),
);

interface ValueLocation {
  path: string;
  value: Json;
  schema: Json | undefined;
}

/** The most specific of the validator's faults, in words that a model can act on. */
export function explainFaults(
  parameters: Parameters,
  values: JsonObject,
  faults: OutputUnit[],
  { words, spelling }: Voice,
): string {
  const fault = deepestFault(faults);
  if (!fault) return words.misfit;
  const { path, value, schema } = locate(parameters, values, fault.instanceLocation, spelling);
  const detail = oneLine(fault.error.replace(/^Instance /, "It "), 200);
  if (path === "") return words.misfitTogether(detail);
  if (fault.keyword === "false") return words.notAllowed(path);
  const got = clipEnd(pythonLiteral(value), 80);
  const views = parameters.document.alternatives(schema);
  if (["type", "enum", "const"].includes(fault.keyword)) {
    const type = pythonType(parameters.document, schema);
    return words.wrongType(path, type, got) + words.didYouMean(nearestChoice(views, value));
  }
  const pattern = views.find((view) => view.pattern)?.pattern;
  if (fault.keyword === "pattern" && typeof pattern === "string") {
    return words.wrongPattern(path, oneLine(pattern, 200), got);
  }
  return words.wrongValue(path, got, detail);
}

export function deepestFault(faults: OutputUnit[]): OutputUnit | undefined {
  const depth = (fault: OutputUnit) => fault.instanceLocation.split("/").length;
  return faults
    .filter(({ keyword }) => !WRAPPERS.has(keyword))
    .sort(
      (a, b) => depth(b) - depth(a) || Number(a.keyword === "type") - Number(b.keyword === "type"),
    )[0];
}

function nearestChoice(views: JsonObject[], value: Json): string | undefined {
  if (typeof value !== "string") return undefined;
  const choices = views.flatMap((view) => listOf(view.enum)).filter((c) => typeof c === "string");
  return new NameIndex(choices.map((name) => ({ name, alias: name }))).nearest(value)?.name;
}

function locate(
  parameters: Parameters,
  values: JsonObject,
  pointer: string,
  spelling: Spelling,
): ValueLocation {
  const [name, ...keys] = pointer.split("/").slice(1).map(pointerKey);
  if (name === undefined) return { path: "", value: values, schema: undefined };
  const parameter = parameters.exact(name);
  const path = oneLine(parameter?.[spelling] ?? name, 80);
  const schema = parameter?.schema ?? parameters.document.root.additionalProperties;
  let place: ValueLocation = { path, value: values[name] ?? null, schema };
  for (const key of keys) place = descend(parameters, place, key);
  return { ...place, path: clipEnd(place.path, 200) };
}

function descend(
  { document }: Parameters,
  { path, value, schema }: ValueLocation,
  key: string,
): ValueLocation {
  const inList = Array.isArray(value);
  return {
    path: `${path}[${inList ? key : quote(key)}]`,
    value: (value as JsonObject | null)?.[key] ?? null,
    schema: document.inside(schema, inList ? Number(key) : key),
  };
}
