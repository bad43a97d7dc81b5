import { Buffer } from "node:buffer";
import { httpStatus, isBatonError } from "../api/errors.ts";
import type { AppContext } from "./context.ts";
import { uploadFile } from "./files.ts";

// Files that come inside a message, as the chat and OpenAI routes take them.

export interface InlineFile {
  name: string;
  content_type?: string;
  bytes: Buffer;
}

const DATA_URL = /^data:([^,]{0,200}?)(;base64)?,/i;
const BASE64 = /^[\w+/=\s-]*$/;

/** Undefined if it is no data URL, or a damaged one. */
export function readDataUrl(url: string): { type?: string; bytes: Buffer } | undefined {
  const [head, type, base64] = DATA_URL.exec(url) ?? [];
  if (!head) return undefined;
  const decoded = percentDecoded(url.slice(head.length));
  const bytes = base64 ? readBase64(decoded.toString("latin1")) : decoded;
  return bytes && { type, bytes };
}

/** `Buffer` alone would skip what does not belong, and give other bytes than were meant. */
export function readBase64(text: string): Buffer | undefined {
  return BASE64.test(text) ? Buffer.from(text, "base64") : undefined;
}

/** An escape stands for a byte, which need not be part of any text. */
function percentDecoded(text: string): Buffer {
  const bytes = Buffer.from(text);
  if (!text.includes("%")) return bytes;
  const byte = (_: string, hex: string) => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(bytes.toString("latin1").replace(/%([\da-f]{2})/gi, byte), "latin1");
}

export async function uploadAll(
  context: AppContext,
  session: string,
  files: InlineFile[],
  user: string | undefined,
): Promise<void> {
  for (const { name, content_type, bytes } of files) {
    const body = new Blob([bytes]).stream();
    await uploadFile(context, session, { name, content_type, size: bytes.length, body, user });
  }
}

/**
 * Has `discard` take back a message's files if the message is refused, or each try would leave
 * another copy. After any other failure they stay, since the run may have begun.
 */
export async function unlessRefused(send: () => Promise<unknown>, discard: () => Promise<unknown>) {
  try {
    await send();
  } catch (error) {
    // The refusal says more than a failure to tidy up would.
    if (isBatonError(error) && httpStatus(error) < 500) await discard().catch(() => {});
    throw error;
  }
}
