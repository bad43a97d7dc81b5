import {
  Cursor,
  type Literal,
  literalOf,
  setOnce,
  stringOf,
  tryReading,
  Unreadable,
} from "../../models/literals.ts";

// Every family of models writes a call as some of: an opener, a name, arguments, a closer. The
// tables list the spellings of each, and any mix of them is read, since small models do mix them.

/** The text between two tags. Only the tool's schema can say whether it is a string. */
export interface Untyped {
  untyped: string;
}

export interface WrittenCall {
  name: string;
  positional: Literal[];
  keywords: Map<string, Literal | Untyped>;
}

const anyOf = (patterns: RegExp[]) =>
  new RegExp(patterns.map(({ source }) => source).join("|"), "iy");

const OPENER = anyOf([
  /<(?:\w{1,12}[:_]|｜DSML｜)?(?:tool|function)_?calls?>/, // Hermes, Qwen, GLM, Seed, FunctionGemma
  /<\|tool_call\|?>/, // Gemma, Granite
  /<[|｜]tool[_▁]calls?[_▁](?:section_)?(?:begin|start)[|｜]>/, // DeepSeek, Kimi, LFM
  /\[TOOL_(?:CALLS|REQUEST)\]/, // Mistral, LM Studio
  /<\|python_(?:tag|start)\|>/, // Llama
  /<\|action_start\|>\s?<\|plugin\|>|<\|START_ACTION\|>/, // InternLM, Command
  /\bfunctools(?=\[)/, // Phi
]);

const CLOSER = anyOf([
  /<\/(?:\w{1,12}[:_]|｜DSML｜)?(?:(?:tool|function)_?calls?|function|invoke)>/,
  /<tool_call\|>|<end_function_call>|<\|\/tool_call\|>|\[END_TOOL_REQUEST\]/,
  /(?:```\s*)?<[|｜]tool[_▁]calls?[_▁](?:section_)?end[|｜]>/,
  /<\|(?:python_end|eom_id|eot_id|action_end|END_ACTION|call|im_end)\|>/,
]);

/** Names that need no opener. In this table and the next, the group that matches is the name. */
const TAGGED_NAME = anyOf([
  /<function=["']?([\w./-]{1,200})["']?>/, // Qwen-Coder, Llama, Seed
  /<(?:｜DSML｜)?(?:invoke|function) name=["']([\w./-]{1,200})["']>/, // MiniMax, DeepSeek
  // gpt-oss, whose recipient comes before or after its channel
  /(?:<\|channel\|>\w{1,12} )?\bto=([\w./-]{1,200})(?:[ \w]|<\|(?:channel|constrain)\|>){0,60}<\|message\|>/,
]);

const NAME = anyOf([
  /function<｜tool▁sep｜>([\w./-]+)\s*```(?:json)?/, // DeepSeek V3
  /([\w./-]+)(?::\d+)?\s*(?:<｜tool▁sep｜>|<\|tool_call_argument_begin\|>)/, // DeepSeek V3.1, Kimi
  /([\w./-]+)(?:\[CALL_ID\]\w+)?\[ARGS\]/, // Mistral
  /(?:call:)?([\w./-]+)(?=\s*[{<])/, // Gemma, GLM
]);

/** Arguments that each have a tag. `key` ends where the value begins. */
const TAGGED_ARGUMENTS = [
  { key: /<parameter=["']?([^<>"'\n]+)["']?>/y, closer: "</parameter>" },
  { key: /<parameter name=["']([^<>"'\n]+)["'][^<>]*>/y, closer: "</parameter>" },
  { key: /<param name=["']([^<>"'\n]+)["']>/y, closer: "</param>" },
  { key: /<｜DSML｜parameter name=["']([^<>"'\n]+)["'][^<>]*>/y, closer: "</｜DSML｜parameter>" },
  { key: /<arg_key>([^<>\n]+)<\/arg_key>\s*<arg_value>/y, closer: "</arg_value>" },
];

/** What a call's fields are named when it is one JSON object. */
const NAME_FIELDS = ["name", "tool_name", "tool", "function"];
const ARGUMENT_FIELDS = ["arguments", "parameters", "args", "input"];
const OTHER_FIELDS = ["id", "type", "tool_call_id"];

const CALLEE = /([\p{L}_][\p{L}\p{N}_./-]*)\(/uy;
const KEYWORD = /([\p{L}_][\p{L}\p{N}_]*)\s*=/uy;
/** Tells a call that went wrong from a sentence that begins with a tag. */
const LIKE_A_CALL = /[{[<]|[\w.:/-]+(?:[({[<]|\s*\n|\s*$)|$/y;

/** Where marked-up calls may begin. */
export const MARKUP = anyOf([OPENER, TAGGED_NAME]);

export interface MarkedCalls {
  calls: WrittenCall[];
  end: number;
}

/** Reads from a match of MARKUP to the end of its calls. Null if only prose follows the tag. */
export function markedCalls(text: string, start: number): MarkedCalls | Unreadable | null {
  const cursor = new Cursor(text, start);
  while (cursor.take(OPENER));
  if (!cursor.peek(TAGGED_NAME) && !cursor.peek(LIKE_A_CALL)) return null;
  return tryReading(() => {
    const calls: WrittenCall[] = [];
    for (;;) {
      const fenced = cursor.take(/```\w*/y);
      for (const call of nextCalls(cursor)) calls.push(call);
      if (fenced) cursor.take(/```/y);
      cursor.take(/[}\]]+(?=\s*(?:<|$))/y);
      let closed = false;
      while (cursor.take(CLOSER)) closed = true;
      const more = closed ? null : cursor.take(/[;,]?\s*(?=\{\s*["']name|[\w.]+\()/y);
      // A bracket that came too early would otherwise drop the arguments after it.
      if (!more && !closed && cursor.peek(/[,}\]]/y)) cursor.fail("the end of the call");
      if (!more && !cursor.peek(MARKUP)) return { calls, end: cursor.at };
      while (cursor.take(OPENER));
    }
  });
}

/** The calls of a text that is nothing else: JSON, or Python whose arguments are all literals. */
export function plainCalls(text: string): WrittenCall[] | null {
  const cursor = new Cursor(text);
  const calls = tryReading(() => {
    const all: WrittenCall[] = [];
    do {
      for (const call of untaggedCalls(cursor)) all.push(call);
      cursor.take(/;/y);
    } while (!cursor.ended);
    return all;
  });
  return calls instanceof Unreadable ? null : calls;
}

/** A call from its name and its arguments, which some endpoints encode twice. */
export function callOf(name: string, given: Literal | Unreadable = "null"): WrittenCall {
  if (given instanceof Unreadable) throw given;
  const inner = stringOf(given);
  const keywords = inner === undefined ? given : literalOf(inner || "null");
  if (keywords instanceof Map) return { name, positional: [], keywords };
  if (keywords === "null") return { name, positional: [], keywords: new Map() };
  throw new Unreadable("the arguments must be one JSON object");
}

function nextCalls(cursor: Cursor): WrittenCall[] {
  const name = (cursor.take(TAGGED_NAME) ?? cursor.take(NAME))?.slice(1).find(Boolean);
  if (!name) return untaggedCalls(cursor);
  if (cursor.peek(/\{/y)) return [callOf(name, cursor.literal())];
  const keywords = new Map<string, Untyped>();
  for (;;) {
    const form = TAGGED_ARGUMENTS.find(({ key }) => cursor.peek(key));
    if (!form) break;
    const key = cursor.take(form.key)?.[1] ?? "";
    const value = cursor.until(form.closer);
    if (value.includes(form.closer.replace("/", "").slice(0, -1))) {
      throw new Unreadable(`${form.closer} is missing`);
    }
    // Templates put a long value on lines of its own. Those two line breaks are no part of it.
    const framed = value.startsWith("\n") && value.endsWith("\n");
    setOnce(keywords, key.trim(), { untyped: framed ? value.slice(1, -1) : value });
  }
  // With no closer, more arguments may have been on their way.
  if (!cursor.peek(CLOSER)) cursor.fail("an argument or a closing tag");
  return [{ name, positional: [], keywords }];
}

function untaggedCalls(cursor: Cursor): WrittenCall[] {
  const next = () => (cursor.peek(/\{/y) ? jsonCall(cursor.literal()) : pythonCall(cursor));
  if (!cursor.take(/\[/y)) return [next()];
  const calls: WrittenCall[] = [];
  cursor.items(/\]/y, () => calls.push(next()));
  if (calls.length === 0) throw new Unreadable("the list of calls is empty");
  return calls;
}

function jsonCall(value: Literal): WrittenCall {
  const fields = value instanceof Map ? value : new Map<string, Literal>();
  const inner = fields.get("function");
  if (inner instanceof Map) return jsonCall(inner);
  const nameField = NAME_FIELDS.find((field) => fields.has(field)) ?? "";
  const argumentField = ARGUMENT_FIELDS.find((field) => fields.has(field)) ?? "";
  const name = stringOf(fields.get(nameField));
  const known = [nameField, argumentField, ...OTHER_FIELDS];
  if (!name || [...fields.keys()].some((field) => !known.includes(field))) {
    throw new Unreadable('a call has a "name" and "arguments", and nothing else');
  }
  return callOf(name, fields.get(argumentField));
}

function pythonCall(cursor: Cursor): WrittenCall {
  const printed = cursor.take(/print\(/y);
  const name = cursor.take(CALLEE)?.[1] ?? cursor.fail("a call");
  const call: WrittenCall = { name, positional: [], keywords: new Map() };
  cursor.items(/\)/y, () => {
    const key = cursor.take(KEYWORD)?.[1];
    if (key) setOnce(call.keywords, key, cursor.literal(true));
    else if (call.keywords.size > 0) cursor.fail("an argument's name");
    else call.positional.push(cursor.literal(true));
  });
  if (printed && !cursor.take(/\)/y)) cursor.fail("a closing bracket");
  return call;
}
