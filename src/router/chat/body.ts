import { Buffer } from "node:buffer";
import { BatonError } from "../../api/errors.ts";
import { CHAT_LIMITS } from "../../api/ui-messages.ts";

const [QUOTE, BACKSLASH, COMMA, ...BRACKETS] = Buffer.from('"\\,{[}]');
const [OPENERS, CLOSERS] = [BRACKETS.slice(0, 2), BRACKETS.slice(2)];
const MESSAGES_OPEN = /"messages"\s*:\s*\[$/;

/**
 * A chat request's JSON, with only the last of its `messages`. The others pass through without
 * being held, since a chat with a few attachments is soon larger than a body may be.
 */
export async function withoutHistory(body: ReadableStream<Uint8Array> | null): Promise<Buffer> {
  let kept = Buffer.allocUnsafe(4096);
  let [length, received, depth] = [0, 0, 0];
  let [inText, escaped] = [false, false];
  /** Where the current message begins, while inside `messages`. */
  let message: number | undefined;

  for await (const chunk of body ?? []) {
    received += chunk.length;
    if (received > CHAT_LIMITS.bodyBytes) {
      const fix = "Send only its last message, with prepareSendMessagesRequest";
      throw tooLarge("The chat", CHAT_LIMITS.bodyBytes, fix);
    }
    if (length + chunk.length > kept.length && kept.length < CHAT_LIMITS.messageBytes) {
      const size = Math.min(2 * (length + chunk.length), CHAT_LIMITS.messageBytes);
      kept = Buffer.concat([kept], size);
    }
    for (const byte of chunk) {
      // A write past the end is dropped, and `length` counts on.
      kept[length++] = byte;
      if (escaped) escaped = false;
      else if (inText && byte === BACKSLASH) escaped = true;
      else if (byte === QUOTE) inText = !inText;
      else if (inText) continue;
      else if (byte === COMMA && depth === 2) length = message ?? length;
      else if (CLOSERS.includes(byte) && --depth === 1) message = undefined;
      else if (OPENERS.includes(byte) && ++depth === 2) {
        const before = kept.toString("latin1", Math.max(0, length - 64), length);
        if (MESSAGES_OPEN.test(before)) message = length;
      }
    }
  }
  if (length <= CHAT_LIMITS.messageBytes) return kept.subarray(0, length);
  const fix = "Attach smaller files. An app can upload a large one first, and send its URL";
  throw tooLarge("The message", CHAT_LIMITS.messageBytes, fix);
}

const tooLarge = (what: string, limit: number, fix: string) =>
  new BatonError("too_large", `${what} is larger than ${limit / 2 ** 20} MB. ${fix}.`);
