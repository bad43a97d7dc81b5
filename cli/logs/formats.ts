import { isObject, listOf, Numeral, objectOf } from "../../src/api/exact-json.ts";
import { type Json, type JsonObject, tryParse } from "../../src/api/json.ts";
import { textOf } from "../../src/api/text.ts";

// Reads the messages of OpenAI's Chat Completions and Responses, Anthropic's Messages, and the AI
// SDK's model and UI messages. Their parts have distinct types, so one reader takes them all.

/** Why a log cannot be used. Logs with the same message are counted together. */
export class Unusable extends Error {}

export interface LoggedCall {
  id: string;
  name: string;
  arguments: JsonObject;
  outcome?: { result: Json } | { error: string };
}

/** One reply of the model. */
export interface Step {
  text: string;
  calls: LoggedCall[];
  /** The log says that it is not to be learnt. */
  weight?: 0;
}

/** What a user said, and all that the model did until the user spoke again. */
export interface Exchange {
  input: string;
  steps: Step[];
}

export interface ChatLog {
  id?: string;
  user: string | null;
  now: string | null;
  score: number | null;
  system: string;
  exchanges: Exchange[];
}

const TEXTS = ["text", "input_text", "output_text", "refusal"];
const UNSPOKEN = /^(?:reasoning|thinking$|redacted_thinking$|source|data-|tool-approval-)/;
const TIMES = ["now", "created_at", "createdAt", "created", "timestamp"];
/** OpenAI has `user` and `safety_identifier`, and Anthropic `metadata.user_id`. */
const USER = /^(?:(?:end[_-]?)?user(?:[_-]?id)?|safety_identifier)$/i;
const CONVERSATION = /^(?:conversation|chat|thread|session)[_-]?id$/i;
const CUT_OFF = ["length", "max_tokens", "max_output_tokens", "content_filter"];

/** The values that any of the objects has under such a name. */
function valuesOf(name: RegExp, objects: (Json | undefined)[]): string[] {
  return objects
    .flatMap((object) => Object.entries(objectOf(object)))
    .flatMap(([key, value]) => (name.test(key) && value != null && textOf(value)) || []);
}

export function isMessage(value: Json): boolean {
  const { role, type, messages } = objectOf(value);
  return !messages && (typeof role === "string" || /^(function_call|reasoning$)/.test(`${type}`));
}

export function readLog(value: Json): ChatLog {
  const outer = objectOf(value);
  // A request with its response may be logged side by side, or as one object.
  const request = isObject(outer.request) ? outer.request : outer;
  const response = isObject(outer.response) ? outer.response : outer;
  const fields = { ...response, ...request, ...outer };
  const asked = Array.isArray(value) ? value : (request.messages ?? request.input);
  const messages = [
    ...(typeof asked === "string" ? [{ role: "user", content: asked }] : listOf(asked)),
    ...repliesIn(response),
  ];
  if (new Set(valuesOf(CONVERSATION, messages)).size > 1) {
    throw new Unusable("messages of several conversations. Give each conversation as one log");
  }
  const holders = [outer, request, response, ...messages];
  const [user = null] = valuesOf(USER, [
    ...holders,
    ...holders.map((one) => objectOf(one).metadata),
  ]);
  const reader = new Reader(textIn(request.system ?? request.instructions));
  for (const message of messages) reader.read(objectOf(message));
  const exchanges = reader.exchanges.filter(({ steps }) => steps.length > 0);
  if (isCutOff(response)) throw new Unusable("a reply that was cut off");
  if (exchanges.length === 0) throw new Unusable("no user's message with a reply");
  return {
    id: fields.id == null ? undefined : textOf(fields.id),
    user,
    now: timeOf(TIMES.map((name) => fields[name]).find((time) => time != null)),
    score: scoreOf(fields.score ?? fields.reward),
    ...{ system: reader.system, exchanges },
  };
}

function repliesIn(response: JsonObject): Json[] {
  const choice = objectOf(listOf(response.choices)[0]).message;
  if (choice) return [choice];
  if (typeof response.output === "string") return [{ role: "assistant", content: response.output }];
  return response.role === "assistant" ? [response] : listOf(response.output);
}

function isCutOff({ choices, stop_reason, incomplete_details }: JsonObject): boolean {
  const reason =
    objectOf(listOf(choices)[0]).finish_reason ??
    stop_reason ??
    objectOf(incomplete_details).reason;
  return CUT_OFF.includes(`${reason}`);
}

class Reader {
  readonly exchanges: Exchange[] = [];
  system: string;
  readonly #calls = new Map<string, LoggedCall>();
  /** The reply that more text or calls would belong to. */
  #step: Step | null = null;

  constructor(system: string) {
    this.system = system;
  }

  read(message: JsonObject): void {
    const { role, content, parts, type } = message;
    if (role === "system" || role === "developer") {
      this.system = joined(this.system, textIn(parts ?? content));
    } else if (role === "function" || (role === "tool" && message.tool_call_id != null)) {
      this.#result(message.tool_call_id ?? message.name, { result: valueIn(content) });
    } else if (typeof role !== "string" && type !== "message") this.#part("assistant", message);
    else {
      const body = parts ?? content ?? message.refusal;
      const all = typeof body === "string" ? [{ type: "text", text: body }] : listOf(body);
      for (const part of all) this.#part(`${role}`, objectOf(part));
      for (const call of listOf(message.tool_calls).map(objectOf)) {
        this.#call(call.id, objectOf(call.function).name, objectOf(call.function).arguments);
      }
      const old = message.function_call;
      if (isObject(old)) this.#call(old.name, old.name, old.arguments);
      if (role === "assistant" && `${message.weight}` === "0" && this.#step) this.#step.weight = 0;
    }
  }

  #part(role: string, part: JsonObject): void {
    const type = `${part.type}`;
    if (TEXTS.includes(type)) this.#text(role, textOf(part.text ?? part.refusal ?? ""));
    else if (type === "tool_use") this.#call(part.id, part.name, part.input);
    else if (type === "function_call") this.#call(part.call_id, part.name, part.arguments);
    else if (type === "tool-call")
      this.#call(part.toolCallId, part.toolName, part.input ?? part.args);
    else if (type === "function_call_output") {
      this.#result(part.call_id, { result: valueIn(part.output) });
    } else if (type === "tool_result") {
      this.#result(part.tool_use_id, outcomeOf(valueIn(part.content), part.is_error));
    } else if (type === "tool-result") this.#result(part.toolCallId, sdkOutcome(part));
    else if (type === "step-start") this.#step = null;
    else if (UNSPOKEN.test(type)) return;
    else if (type === "dynamic-tool" || (type.startsWith("tool-") && "toolCallId" in part)) {
      this.#uiCall(type, part);
    } else throw new Unusable(`a part that is neither text nor a call (${type.slice(0, 40)})`);
  }

  /** A UI message has a call and its result in one part, so only text or a new step ends a reply. */
  #uiCall(type: string, part: JsonObject): void {
    const call = this.#call(
      part.toolCallId,
      part.toolName ?? type.slice("tool-".length),
      part.input,
    );
    if (part.state === "output-available") call.outcome = { result: part.output ?? null };
    if (part.state === "output-error") call.outcome = { error: textOf(part.errorText ?? "") };
    if (part.state === "output-denied") call.outcome = { error: "It was denied." };
  }

  #text(role: string, text: string): void {
    if (!text.trim()) return;
    const last = this.exchanges.at(-1);
    if (role === "assistant") {
      // A greeting comes before any task.
      if (!last) return;
      if (this.#step?.calls.some(({ outcome }) => outcome)) this.#step = null;
      const step = this.#reply();
      step.text = joined(step.text, text);
    } else if (role !== "user") throw new Unusable("a message with an unknown role");
    else if (last?.steps.length === 0) last.input = joined(last.input, text);
    else {
      this.exchanges.push({ input: text, steps: [] });
      this.#step = null;
    }
  }

  #call(id: Json | undefined, name: Json | undefined, given: Json | undefined): LoggedCall {
    const values = typeof given === "string" ? tryParse(given.trim() || "{}") : (given ?? {});
    if (typeof name !== "string" || !isObject(values)) {
      throw new Unusable("a call with no name, or whose arguments are not a JSON object");
    }
    const call = { id: `${id}`, name, arguments: values };
    this.#reply().calls.push(call);
    this.#calls.set(call.id, call);
    return call;
  }

  #result(id: Json | undefined, outcome: LoggedCall["outcome"]): void {
    const call = this.#calls.get(`${id}`);
    if (!call) throw new Unusable("a result for which there is no call");
    call.outcome = outcome;
    this.#step = null;
  }

  #reply(): Step {
    const exchange = this.exchanges.at(-1);
    if (!exchange) throw new Unusable("a call before any user's message");
    if (!this.#step) {
      this.#step = { text: "", calls: [] };
      exchange.steps.push(this.#step);
    }
    return this.#step;
  }
}

const joined = (before: string, text: string) => (before ? `${before}\n\n${text}` : text);

function textIn(content: Json | undefined): string {
  if (!Array.isArray(content)) return content == null ? "" : textOf(content);
  return content.map((part) => textOf(objectOf(part).text ?? part)).join("\n\n");
}

/** As Baton reads a server's result: JSON in a text is its value, and one block stands alone. */
function valueIn(content: Json | undefined): Json {
  if (typeof content === "string") {
    const value = tryParse(content);
    return value === undefined || value instanceof Numeral ? content : value;
  }
  const blocks = listOf(content).map(objectOf);
  if (blocks.length === 0 || !blocks.every(({ type }) => TEXTS.includes(`${type}`))) {
    return content ?? null;
  }
  const values = blocks.map(({ text }) => valueIn(text));
  return values.length > 1 ? values : (values[0] ?? null);
}

const outcomeOf = (value: Json, failed: unknown) =>
  failed ? { error: textOf(value) } : { result: value };

/** From version 5, `output` is `{type, value}`. */
function sdkOutcome(part: JsonObject): LoggedCall["outcome"] {
  if (!("output" in part)) return outcomeOf(part.result ?? null, part.isError);
  const { type, value = null } = objectOf(part.output);
  if (type === "execution-denied") return { error: "It was denied." };
  if (!/^(?:error-)?(?:text|json)$|^content$/.test(`${type}`))
    return { result: part.output ?? null };
  return outcomeOf(type === "json" ? value : valueIn(value), `${type}`.startsWith("error"));
}

/** ISO 8601, or seconds or milliseconds since 1970. A time with no offset is in UTC. */
function timeOf(value: Json | undefined): string | null {
  if (value == null) return null;
  const text = String(value).trim().replace(" ", "T");
  const number = Number(text);
  const iso = /^\d{4}-\d\d-\d\d(?:T[\d:.]+(Z|[+-]\d\d:?\d\d)?)?$/.exec(text);
  const time = iso
    ? Date.parse(iso[1] || !text.includes("T") ? text : `${text}Z`)
    : number < 1e11
      ? number * 1000
      : number;
  if (!(time > 0 && time < 1e14))
    throw new Unusable("a time that is neither ISO 8601 nor Unix time");
  // The offset decides which day the agent is told that it is.
  return /T\d\d:\d\d:[\d.]+[+-]\d\d:\d\d$/.test(text) ? text : new Date(time).toISOString();
}

function scoreOf(value: Json | undefined): number | null {
  if (value == null || value === "") return null;
  const score = typeof value === "boolean" ? Number(value) : Number(String(value));
  if (score >= 0 && score <= 1) return score;
  throw new Unusable("a score that is not from 0 to 1");
}
