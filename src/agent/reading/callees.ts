import type { Mistake } from "../../loader/loader.ts";
import type { Callee } from "../../loader/names/functions.ts";
import { type Literal, literalOf, stringOf, Unreadable, written } from "../../models/literals.ts";
import type { BuiltIn } from "../built-ins/built-in.ts";
import { BUILT_INS } from "../built-ins/registry.ts";
import type { WrittenCall } from "./markup.ts";
import { pythonCall } from "./python.ts";
import type { ReplyWords } from "./wording.ts";

/** What the reader needs to know of an agent's tools. */
export interface Tools {
  /** `"server"` if the name is near a tool's, but fits no one tool. */
  identify(name: string): Promise<Callee | "server" | null>;
  /** Whether a tool has this name on any server, loaded or not. */
  inCatalog(name: string): Promise<boolean>;
  /** Why the name is wrong, and what was probably meant. */
  explain(name: string): Promise<string>;
}

/** A call whose function exists, and whose values all have their types. */
export interface KnownCall {
  callee: Callee;
  positional: Literal[];
  keywords: Map<string, Literal>;
}

/** `types` has the JSON Schema of each parameter. */
const calleeOf = (name: string, types: Record<string, { type?: unknown }>): Callee => ({
  python: name,
  native: name,
  parameters: Object.keys(types),
  takesText: (key) => (types[key]?.type ?? "string") === "string",
});

const FINAL_ANSWER = calleeOf("final_answer", { answer: {} });
export const builtInCallee = ({ name, parameters }: BuiltIn) => calleeOf(name, parameters);
/** Other built-ins come from `Tools`, since an agent without one may have a tool of that name. */
const OWN = [...BUILT_INS.filter(({ loading }) => loading).map(builtInCallee), FINAL_ANSWER];
/** The tool that runs Python, as models know it from their training. */
const INTERPRETER = calleeOf("python", { code: {} });
const INTERPRETER_NAMES =
  /^(i?python|code_interpreter|python_interpreter|(run|execute)_(python|code))$/;
/** What templates put before every function's name. */
const NAMESPACE = /^(functions|default_api|tools?)\./;
/** The most names that are looked up to tell whether some code calls a tool. */
const MOST_NAMES = 100;

async function identify(tools: Tools, name: string): ReturnType<Tools["identify"]> {
  const short = name.replace(NAMESPACE, "");
  const found = OWN.find(({ python }) => python === short) ?? (await tools.identify(name));
  return short === name || (found && found !== "server") ? found : tools.identify(short);
}

/** Whether any of the names is a tool's, or was plainly meant to be. */
export async function namesATool(tools: Tools, names: string[]): Promise<boolean> {
  for (const name of names.slice(0, MOST_NAMES)) if (await identify(tools, name)) return true;
  return false;
}

/** One wrong name stops all the calls, since the others may depend on it. */
export async function knownCalls(
  tools: Tools,
  calls: WrittenCall[],
  runsPython: boolean,
): Promise<KnownCall[] | Mistake> {
  const known: KnownCall[] = [];
  for (const { name, positional, keywords } of calls) {
    const short = name.replace(NAMESPACE, "");
    const isCode = runsPython && INTERPRETER_NAMES.test(short) && keywords.has("code");
    const callee = (await identify(tools, name)) ?? (isCode ? INTERPRETER : null);
    if (!callee || callee === "server") return { error: await tools.explain(short) };
    const typed = [...keywords].map(([key, value]): [string, Literal] => {
      if (typeof value === "string" || !("untyped" in value)) return [key, value];
      const literal = callee.takesText(key) ? undefined : literalOf(value.untyped);
      const stays = literal === undefined || literal instanceof Unreadable;
      return [key, stays ? JSON.stringify(value.untyped) : literal];
    });
    known.push({ callee, positional, keywords: new Map(typed) });
  }
  return known;
}

/** What a call of `final_answer` gives, whatever the model named it. Undefined for another call. */
export function answerOf({ callee, positional, keywords }: KnownCall): Literal | undefined {
  if (callee !== FINAL_ANSWER) return undefined;
  const values = [...positional, ...keywords.values()];
  if (values.length === 1) return values[0];
  return positional.length > 0 ? values : keywords;
}

/** A cell that makes the calls in order, and shows what each returns. */
export function cellOf(calls: KnownCall[]): string {
  const lines = calls.map((call) => {
    const { callee, positional, keywords } = call;
    if (callee === INTERPRETER) return stringOf(keywords.get("code")) ?? "";
    const answer = answerOf(call);
    if (answer !== undefined) return pythonCall(callee.python, [answer], new Map());
    const loading = BUILT_INS.find(({ name }) => name === callee.python)?.loading;
    const inPython = new Map(Object.entries(loading?.keywords ?? {}));
    const renamed = [...keywords].map(([key, value]) => [inPython.get(key) ?? key, value] as const);
    const source = pythonCall(callee.python, positional, new Map(renamed));
    // The loading functions show their own results.
    return loading || callee === FINAL_ANSWER ? source : `print(${source})`;
  });
  return lines.join("\n");
}

/** The call as a native one, whose arguments all have names. */
export function nativeOf(
  call: KnownCall,
  words: ReplyWords,
): { name: string; arguments: string } | Mistake {
  const { callee, positional } = call;
  const keywords = new Map(call.keywords);
  for (const [at, value] of positional.entries()) {
    const key = callee.parameters[at];
    if (key === undefined || keywords.has(key)) {
      return { error: words.tooManyValues(callee.native) };
    }
    keywords.set(key, value);
  }
  return { name: callee.native, arguments: written(keywords) };
}
