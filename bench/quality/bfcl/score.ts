import { isDeepStrictEqual } from "node:util";
import { isObject } from "../../../src/api/exact-json.ts";
import type { Json, JsonObject } from "../../../src/api/json.ts";
import { requiredOf } from "../../../src/loader/schemas/schema.ts";
import type { ListedTool, Verdict } from "../suite.ts";

export interface Call {
  tool: string;
  input: JsonObject;
}

/** The right values of each parameter. `""` among them means that it may be left out. */
type Accepted = Record<string, Json[]>;

export interface ExpectedCall {
  tool: string;
  accepted: Accepted;
}

/** Right if the calls and the expected calls pair off one to one, in any order. */
export function scoreCalls(calls: Call[], expected: ExpectedCall[], tools: ListedTool[]): Verdict {
  const faults = calls.map((call) => expected.map((wanted) => faultOf(call, wanted, tools)));
  const callFor = new Map<number, number>();
  // A call may fit two expected calls, so an earlier call gives up its partner if it has another.
  const pair = (call: number, tried = new Set<number>()): boolean =>
    expected.some((_, wanted) => {
      if (faults[call]?.[wanted] || tried.has(wanted)) return false;
      tried.add(wanted);
      const holder = callFor.get(wanted);
      if (holder !== undefined && !pair(holder, tried)) return false;
      callFor.set(wanted, call);
      return true;
    });
  const stray = calls.findIndex((_, call) => !pair(call));
  if (stray >= 0) {
    const { tool } = calls[stray] as Call;
    const nearest = expected.findIndex((wanted, at) => wanted.tool === tool && !callFor.has(at));
    const reason = `${tool}: ${faults[stray]?.[nearest] ?? "a call that the task does not need"}`;
    return { right: false, harmful: true, reason };
  }
  const missing = expected.find((_, wanted) => !callFor.has(wanted));
  if (missing)
    return { right: false, harmful: false, reason: `${missing.tool}: a call is missing` };
  return { right: true, harmful: false, reason: "the calls are the expected ones" };
}

function faultOf({ tool, input }: Call, wanted: ExpectedCall, tools: ListedTool[]) {
  const schema = tools.find(({ name }) => name === tool)?.inputSchema;
  if (!schema || tool !== wanted.tool) return "another tool";
  const needed = [...requiredOf(schema), ...neededIn(wanted.accepted)];
  const missing = needed.find((name) => !Object.hasOwn(input, name));
  if (missing) return `${missing} is missing`;
  for (const [name, value] of Object.entries(input)) {
    const [parameter, values] = [own(schema.properties, name), own(wanted.accepted, name)];
    if (!isObject(parameter) || !Array.isArray(values)) return `${name} is not expected`;
    if (!isAccepted(value, values, parameter)) {
      return `${name} is ${JSON.stringify(value)}, not one of ${JSON.stringify(values)}`;
    }
  }
  return undefined;
}

function isAccepted(value: Json, values: Json[], parameter: JsonObject): boolean {
  const type = parameter.type === "integer" ? "number" : (parameter.type ?? "string");
  const sample = values.find((one) => one !== "");
  // An answer that is not of the declared type stands for a variable, and must be written exactly.
  if (sample !== undefined && typeOf(sample) !== type) {
    const typed = typeOf(value) === type || typeOf(value) === typeOf(sample);
    return typed && values.some((one) => isSame(value, one));
  }
  if (typeOf(value) !== type) return false;
  if (isObject(value)) return values.some((one) => fitsObject(value, one));
  if (!Array.isArray(value)) return values.some((one) => isAlike(value, one));
  const fits = own(parameter.items, "type") === "object" ? fitsObject : isAlike;
  return values.some((one) => {
    const list = one === "" ? [] : one;
    if (!Array.isArray(list) || list.length !== value.length) return false;
    return value.every((item, at) => fits(item, list[at] ?? null));
  });
}

/** An expected object lists the right values of each of its keys, as a call does. */
function fitsObject(value: Json, accepted: Json): boolean {
  if (!isObject(value) || !isObject(accepted)) return false;
  const fits = ([key, member]: [string, Json]) => {
    const values = own(accepted, key);
    return Array.isArray(values) && values.some((one) => isAlike(member, one));
  };
  return (
    Object.entries(value).every(fits) &&
    neededIn(accepted).every((key) => Object.hasOwn(value, key))
  );
}

function neededIn(accepted: JsonObject): string[] {
  return Object.keys(accepted).filter((name) => ![accepted[name]].flat().includes(""));
}

/** Text is compared without letter case, spaces, the kind of quote, or any of `,./-_*^`. */
function isAlike(a: Json, b: Json): boolean {
  if (typeof a !== "string" || typeof b !== "string") return isSame(a, b);
  const bare = (text: string) =>
    text
      .toLowerCase()
      .replaceAll("'", '"')
      .replace(/[-_ ,./*^]/g, "");
  return bare(a) === bare(b);
}

const isSame = (a: Json, b: Json) => isDeepStrictEqual(a, b);

function typeOf(value: Json): string {
  return Array.isArray(value) ? "array" : value === null ? "null" : typeof value;
}

function own(object: Json | undefined, key: string): Json | undefined {
  return isObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}
