import { Buffer } from "node:buffer";
import {
  canonical,
  isInteger,
  isObject,
  Numeral,
  objectOf,
  parseExact,
  rounded,
} from "../api/exact-json.ts";
import { type Json, type JsonObject, tryParse } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { type Returned, wrapsResult } from "../api/results.ts";
import type { ToolDefinition } from "../api/servers.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import type { CallOutcome } from "../api/tool-source.ts";
import type { Http } from "../http/client.ts";
import { CAUSE_CHARACTERS, Fault, TOOL_ERROR_CHARACTERS, TooLarge } from "../http/fault.ts";
import { inputRequiredByError, inputRequiredByResult } from "./elicitation.ts";
import { errorText, type Incoming, isTooDeep } from "./transport.ts";

/** A result may come twice, as text and as `structuredContent`, and inside an envelope. */
export const ANSWER_BYTES = 2 * LIMITS.toolResultBytes + 64 * 1024;

/** A call's result, with its numbers and the order of its keys as the server wrote them. */
function resultIn({ id, result, text }: Incoming): JsonObject {
  if (!isObject(result)) throw new Fault("error", "its answer has no result");
  if (result.structuredContent === undefined && result.requestState === undefined) return result;
  const messages = [parseExact(text)].flat().map(objectOf);
  const own = messages.find((message) => rounded(message.id ?? null) === id && message.result);
  return objectOf(own?.result);
}

/** What Python gets: `structuredContent`, else the one block's value, else a list of them. */
export function valueIn(
  result: JsonObject,
  wireCharacters: number,
  tool?: ToolDefinition,
): Returned {
  const returned =
    (result.structuredContent ?? null) === null ? plain(result) : structured(result, tool);
  // No UTF-16 unit takes more than three bytes, so most results need no measuring.
  if (wireCharacters * 3 <= LIMITS.toolResultBytes) return returned;
  const parts = [returned.value, returned.content ?? ""];
  const bytes = parts.reduce<number>((sum, part) => sum + Buffer.byteLength(textOf(part)), 0);
  if (bytes > LIMITS.toolResultBytes) throw new TooLarge();
  return returned;
}

function plain(result: JsonObject): Returned {
  const values = blocksIn(result).map(blockValue);
  return { value: values.length > 1 ? values : (values[0] ?? null) };
}

function structured(result: JsonObject, tool?: ToolDefinition): Returned {
  const whole = result.structuredContent ?? null;
  const wraps =
    wrapsResult(tool?.outputSchema) ||
    objectOf(objectOf(result._meta).fastmcp).wrap_result === true;
  const unwraps = wraps && isObject(whole) && Object.keys(whole).join() === "result";
  const value = unwraps ? (whole.result ?? null) : whole;
  const content = besides(whole, blocksIn(result));
  return content.length > 0 ? { value, content } : { value };
}

/** The values of the blocks that do not merely repeat the structure, a field of it, or an item. */
function besides(structure: Json, blocks: JsonObject[]): Json[] {
  const fields = isObject(structure) ? Object.values(structure) : [structure];
  const items = fields.filter((field) => Array.isArray(field)).flat();
  const written = JSON.stringify(structure);
  let left = blocks.filter(({ text }) => text !== "" && text !== written);
  for (const parts of [[structure], fields, items]) {
    if (left.length === 0) break;
    const known = new Set(parts.map(canonical));
    const isCopy = (block: JsonObject) =>
      typeof block.text === "string"
        ? known.has(canonical(block.text)) || known.has(canonical(parsed(block.text)))
        : known.has(canonical(block));
    left = left.filter((block) => !isCopy(block));
  }
  return left.map(blockValue);
}

/** What a result with `isError` has to say. */
function failureIn(result: JsonObject): string {
  const texts = blocksIn(result).flatMap(({ text }) => (typeof text === "string" ? text : []));
  if (texts.join("").trim()) return texts.join("\n");
  const { structuredContent } = result;
  return structuredContent
    ? JSON.stringify(structuredContent)
    : "The tool failed and gave no reason.";
}

function blocksIn({ content }: JsonObject): JsonObject[] {
  return Array.isArray(content) ? content.filter(isObject) : [];
}

function blockValue(block: JsonObject): Json {
  if (block.type === "text" && typeof block.text === "string") return textValue(block.text);
  const { _meta, annotations: _, resource, ...rest } = block;
  const { _meta: __, ...embedded } = objectOf(resource);
  return { ...rest, ...embedded };
}

/** Alone, `3.10` may be a version and `8361e42` a hash. So only these are taken for numbers. */
function printsTheSame(text: string): boolean {
  if (isInteger(text)) return Number.isSafeInteger(Number(text)) && text !== "-0";
  const number = Number(text);
  // Python writes a float outside this range with an exponent.
  const inRange = number === 0 || (Math.abs(number) >= 1e-4 && Math.abs(number) < 1e16);
  return inRange && text === (Number.isInteger(number) ? `${number}.0` : String(number));
}

function textValue(text: string): Json {
  const value = parsed(text);
  const isNumber = typeof value === "number" || value instanceof Numeral;
  return isNumber && !printsTheSame(text) ? text : value;
}

function parsed(text: string): Json {
  const value = tryParse(text);
  return value === undefined ? text : value;
}

/** The 2026 error for headers that do not match the tool's schema as it now is. */
const HEADER_MISMATCH = -32020;
const UNKNOWN_TOOL =
  /\bunknown tool|no such tool|\btool( \S+)? (was |is )?(not found|disabled|does not exist)/i;
/** How a proxy, or the bridge to a stdio server, says that it got no answer itself. */
const UNANSWERED = /\b(?:connection closed|timed out|outcome is unknown)\b/i;

export function outcomeOfAnswer(answer: Incoming, tool: ToolDefinition, http: Http): CallOutcome {
  const failed = (text: string): CallOutcome => ({
    kind: "error",
    message: clipMiddle(http.redact(text), TOOL_ERROR_CHARACTERS),
  });
  if (isTooDeep(answer)) {
    const kind = answer.error || objectOf(answer.result).isError === true ? "error" : "too_large";
    throw new Fault(kind, `its answer nests deeper than ${LIMITS.jsonDepth} levels`);
  }
  if (answer.error && UNANSWERED.test(errorText(answer))) {
    throw new Fault("unknown", errorText(answer));
  }
  if (answer.error) return inputRequiredByError(answer.error) ?? failed(errorText(answer));
  const result = resultIn(answer);
  if (result.isError === true) return failed(failureIn(result));
  return (
    inputRequiredByResult(result) ?? { kind: "value", ...valueIn(result, answer.text.length, tool) }
  );
}

export function showsChangedTools(answer: Incoming, outcome: CallOutcome): boolean {
  if (outcome.kind !== "error") return false;
  const { code } = objectOf(answer.error);
  return code === HEADER_MISMATCH || UNKNOWN_TOOL.test(outcome.message.slice(0, CAUSE_CHARACTERS));
}
