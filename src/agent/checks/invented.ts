import { isObject } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Message } from "../../models/chat.ts";
import type { AgentContext } from "../context.ts";
import { withoutSamples } from "../library/skill-cards.ts";
import type { Invention } from "../prompts.ts";

const ADDRESS = /^[\w.+'-]+@[\w-]+(?:\.[\w-]+)+$/;
const EXAMPLE_URL = /^https?:\/\/(?:[\w-]+\.)*example\.(?:com|org|net)\b/i;
export const ID_SUFFIX = /(?:(?:^|[_-])(?:id|ID|uuid)|(?<=[a-z])(?:Id|ID))s?$/;
const PLACEHOLDER = /^(?:[a-z]+[ _-]){0,3}id$|^<.*>$|^\.\.\.$/i;
/** Shorter ids are counted or computed more often than they are made up. */
const SHORTEST = 3;
const LONGEST = 200;
const CHECKED_VALUES = 50;

/** Of a tool or a skill. A value that its definition has is not made up. */
export interface CheckedCall {
  tool: { name: string; server?: string };
  arguments: JsonObject;
}

/**
 * An address or id in the call that the model wrote out itself, and that it cannot have got from
 * the prompt or from a tool. A value that Python computed or took from a result is never one.
 */
export function inventionIn(context: AgentContext, call: CheckedCall): Invention | undefined {
  return candidates(context.effects.input, "", call.arguments)
    .take(CHECKED_VALUES)
    .find((candidate) => isInvented(context, call, candidate));
}

function* candidates(task: string, parameter: string, given: Json): Generator<Invention> {
  if (Array.isArray(given)) for (const item of given) yield* candidates(task, parameter, item);
  else if (isObject(given)) {
    for (const [key, item] of Object.entries(given)) yield* candidates(task, key, item);
  } else {
    const value = String(given).trim();
    if (value.length < SHORTEST || value.length > LONGEST) return;
    if (ADDRESS.test(value) || EXAMPLE_URL.test(value)) yield { parameter, value, kind: "address" };
    else if (ID_SUFFIX.test(parameter) && mayBeGuessed(value, task))
      yield { parameter, value, kind: "id" };
  }
}

/**
 * An id of words alone, such as a ticker or a time zone, may well be common knowledge. Not so one
 * that only joins some of the task's words, as `noor_haddad` does.
 */
function mayBeGuessed(id: string, task: string): boolean {
  const joinsWords =
    id.includes("_") && task.toLowerCase().includes(id.toLowerCase().replaceAll("_", " "));
  return /\d/.test(id) || PLACEHOLDER.test(id) || joinsWords;
}

function isInvented(
  context: AgentContext,
  { tool }: CheckedCall,
  { value, kind }: Invention,
): boolean {
  const { effects, calls } = context;
  const { prompt, messages, taskAt } = effects.conversation;
  const task = prompt.length - messages.length + taskAt;
  const written = prompt.findIndex(
    (message, at) => at > task && message.role === "assistant" && writes(message, value),
  );
  if (written < 0) return false;
  const isIn = finderOf(value, kind);
  // A placeholder is often a parameter's name, which every signature has. And later messages may
  // only be quoting the model's own code back to it.
  const sources = PLACEHOLDER.test(value)
    ? [effects.input]
    : [
        JSON.stringify(tool),
        ...calls.skills.code,
        ...withoutSamples(context, prompt.slice(0, written)),
      ];
  if (sources.some(isIn)) return false;
  return !calls.all().some((result) => !result.suspect && isIn(valuesIn(result.value())));
}

/** A result as text, without the keys that a placeholder may have been copied from. */
function valuesIn(value: Json): string {
  if (!isObject(value) && !Array.isArray(value)) return String(value);
  const keys = Array.isArray(value)
    ? []
    : Object.keys(value).filter((key) => !PLACEHOLDER.test(key));
  return [...keys, ...Object.values(value).map(valuesIn)].join("\n");
}

function writes(message: Extract<Message, { role: "assistant" }>, value: string): boolean {
  const texts = [message.content, ...(message.tool_calls ?? []).map((call) => call.arguments)];
  return texts.some((text) => text.includes(value));
}

/** "Order 1,001" gives the id `1001`, and "ticket 42" gives `00042` and `T-42`. */
function finderOf(value: string, kind: Invention["kind"]): (text: string) => boolean {
  const lower = value.toLowerCase();
  const digits = kind === "id" ? /^\D*?0*(\d+)$/.exec(value)?.[1] : undefined;
  const number = digits && new RegExp(`(?<!\\d)0*${[...digits].join("[,. -]?")}(?!\\d)`);
  return (text) => (number ? number.test(text) : text.toLowerCase().includes(lower));
}
