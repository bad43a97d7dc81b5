import { Buffer, isUtf8 } from "node:buffer";
import type * as z from "zod";
import { BatonError } from "../api/errors.ts";
import { isObject, parseExact } from "../api/exact-json.ts";
import { type Json, type JsonObject, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import type { AppContext } from "./context.ts";
import { validate } from "./validation.ts";

/** The request's JSON, whatever content type it claims. An empty body is `{}`. */
export async function readBody<Schema extends z.ZodType>(
  context: AppContext,
  schema: Schema,
): Promise<z.output<Schema>> {
  return validate(schema, parseJson(await readBytes(context.req.raw)), "The body", []);
}

/** A client that is cut off while it sends sees a broken pipe, and not the refusal. */
const DRAINED_BYTES = 16 * LIMITS.requestBytes;

/** Past the limit nothing more is kept, and far past it nothing more is read. */
export async function readBytes(request: Request): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > DRAINED_BYTES) break;
    if (size <= LIMITS.requestBytes) chunks.push(chunk);
  }
  if (size <= LIMITS.requestBytes) return Buffer.concat(chunks);
  throw new BatonError(
    "too_large",
    `The body is larger than ${LIMITS.requestBytes / 2 ** 20} MB. Send less, and let a tool fetch large data.`,
  );
}

export function parseJson(bytes: Uint8Array): unknown {
  if (!isUtf8(bytes)) throw invalid("is not UTF-8. Save it as UTF-8 and send it again.");
  const text = new TextDecoder().decode(bytes);
  if (text.trim() === "") return {};
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) {
    throw invalid(`nests more than ${LIMITS.jsonDepth} levels deep. Flatten it.`);
  }
  try {
    return withExactValues(JSON.parse(text), text);
  } catch (error) {
    // The parser's own message quotes the text, which may hold a secret.
    const place = /line \d+ column \d+/.exec((error as Error).message);
    throw invalid(
      `is not JSON${place ? ` (at ${place[0]})` : ""}. Check its quotes, commas and brackets.`,
    );
  }
}

/** The fields that hold values for a tool, or to compare with one's. */
const EXACT_FIELDS = { body: ["setup", "content"], grade: ["calls", "verify", "answer"] };

/** Those fields keep their digits and their order. Every other number is a setting, and a double. */
function withExactValues(body: Json, text: string): Json {
  if (!isObject(body) || !(body.setup || body.content || body.grade)) return body;
  const restore = (plain: Json | undefined, exact: Json | undefined, fields: string[]) => {
    if (!isObject(plain) || !isObject(exact)) return;
    for (const field of fields) if (field in plain) plain[field] = exact[field] as Json;
  };
  const exact = parseExact<JsonObject>(text);
  restore(body, exact, EXACT_FIELDS.body);
  restore(body.grade, exact.grade, EXACT_FIELDS.grade);
  return body;
}

function invalid(fault: string): BatonError {
  return new BatonError("invalid_request", `The body ${fault}`);
}
