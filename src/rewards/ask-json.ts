import * as z from "zod";
import { BatonError } from "../api/errors.ts";
import { nestsDeeperThan } from "../api/json.ts";
import { clipEnd, clipMiddle } from "../api/text.ts";
import type { Message, Reply } from "../models/chat.ts";
import { CLIPPING, untilItFits } from "../models/overflow.ts";
import { estimateTokens, outputCap } from "../models/tokens.ts";
import type { Effects } from "../runs/effects/effects.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import { type JsonPurpose, type JsonReading, jsonKey } from "./keys.ts";
import { repairPrompt } from "./prompts.ts";

const MAX_REPAIRS = 2;
/** Where the JSON of a reply may begin, after words that hold a brace. */
const MAX_STARTS = 8;

export interface JsonRequest<Value> {
  endpoint: string;
  judging?: true;
  /** The prompt, within `room` tokens. */
  messages(room: number): Message[];
  grammar: string;
  schema: z.ZodType<Value>;
}

/** Asks for JSON of one shape, and tells the model what is wrong with it up to twice. */
export async function askJson<Value>(
  effects: Effects,
  purpose: JsonPurpose,
  { endpoint, judging, messages, grammar, schema }: JsonRequest<Value>,
): Promise<Value> {
  const room = roomOf(effects, endpoint);
  let repair: Message[] = [];
  for (let repairs = 0; ; ) {
    const send = () =>
      effects.ask(jsonKey<Value>(purpose, repairs), {
        model: { endpoint },
        place: {},
        judging,
        earlier: repairs,
        request: () => ({
          messages: [...messages(room.tokens - estimateTokens(repair)), ...repair],
          grammar,
        }),
        interpret: (reply) => ({ decision: read(reply, schema) }),
      });
    const { detail: reading } = await untilItFits(CLIPPING, room, async () => ({ ...room, send }));
    if ("value" in reading) return reading.value;
    if (repairs++ === MAX_REPAIRS) {
      const message = `The endpoint "${endpoint}" gave no usable reply in ${repairs} tries. Use a stronger model, or set its constrained_decoding. The last fault: ${reading.fault}`;
      throw new BatonError("endpoint_rejected", message);
    }
    repair = [
      {
        role: "assistant",
        content: clipMiddle(reading.text, Math.floor(room.tokens / 4)) || "(nothing)",
      },
      { role: "user", content: repairPrompt(reading.fault) },
    ];
  }
}

/** What a prompt may take of an endpoint's window. */
export function roomOf(effects: Effects, endpoint: string): { tokens: number } {
  const config = endpointOf(effects.settings, endpoint);
  return { tokens: Math.max(config.context_tokens - outputCap(config), config.context_tokens / 4) };
}

function read<Value>({ text, finish }: Reply, schema: z.ZodType<Value>): JsonReading<Value> {
  if (finish === "length")
    return { text, fault: "It was cut off at the length limit. Be briefer." };
  const json = objectIn(text);
  if (json === undefined) return { text, fault: "It holds no valid JSON object." };
  const { data, error } = schema.safeParse(json);
  return error ? { text, fault: clipEnd(z.prettifyError(error), 400) } : { value: data };
}

/** Models put words and fences around their JSON. */
function objectIn(text: string): unknown {
  const end = text.lastIndexOf("}") + 1;
  for (const { index } of text.matchAll(/\{\s{0,100}"/g).take(MAX_STARTS)) {
    const candidate = text.slice(index, end);
    try {
      if (!nestsDeeperThan(candidate, 8)) return JSON.parse(candidate);
    } catch {}
  }
  return undefined;
}

/** GBNF for fixed text. */
export const literal = (text: string): string => JSON.stringify(text);

/** GBNF for a JSON string on one line. */
export const stringRule = (name: string, most: number): string =>
  String.raw`${name} ::= "\"" [^"\\\x00-\x20] [^"\\\x00-\x1f]{0,${most - 1}} "\""`;
