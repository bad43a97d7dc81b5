import { Buffer } from "node:buffer";
import { createParser, type ParserCallbacks } from "eventsource-parser";

const DECODER = new TextDecoder();
/**
 * A buffer starts small, and grows whenever a read fills it. No one size serves: in workerd a large
 * one makes each token's read cost more, and a small one takes many reads for a large result.
 */
const BUFFER_BYTES = { first: 2048, most: 128 * 1024 };

/** Ends the reading, even of a body that has gone silent. */
export type StopReading = () => void;

/** Hands a body's text to `take` as it arrives. What `take` throws ends the reading too. */
export function readPieces(
  response: Response,
  take: (text: string, stop: StopReading) => void,
): Promise<void> {
  const decoder = new TextDecoder();
  return readChunks(response, (bytes, stop) => take(decoder.decode(bytes, { stream: true }), stop));
}

/** A body's text, or no more than its first `limitBytes`. */
export async function readStart(response: Response, limitBytes: number) {
  const { bytes, whole } = await readBytes(response, limitBytes);
  return { text: DECODER.decode(bytes), whole };
}

export async function readBytes(response: Response, limitBytes: number) {
  const chunks: Uint8Array[] = [];
  let size = 0;
  await readChunks(response, (bytes, stop) => {
    chunks.push(bytes.slice());
    size += bytes.length;
    if (size > limitBytes) stop();
  });
  return { bytes: Buffer.concat(chunks, Math.min(size, limitBytes)), whole: size <= limitBytes };
}

/** Parses server-sent events. `feed` throws `tooLarge()` for one over `limit` characters. */
export function eventParser(limit: number, tooLarge: () => Error, callbacks: ParserCallbacks) {
  return createParser({
    ...callbacks,
    maxBufferSize: limit,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw tooLarge();
    },
  });
}

/** The bytes last only until `take` returns: a new buffer for each token would fill the isolate. */
async function readChunks(
  response: Response,
  take: (bytes: Uint8Array, stop: StopReading) => void,
): Promise<void> {
  const reader = response.body?.getReader({ mode: "byob" });
  if (!reader) return;
  let stopped = false;
  const stop = () => {
    stopped = true;
    reader.cancel().catch(() => {});
  };
  try {
    for (let buffer = new ArrayBuffer(BUFFER_BYTES.first); !stopped; ) {
      const { done, value } = await reader.read(new Uint8Array(buffer));
      if (done) return;
      take(value, stop);
      buffer = value.buffer;
      const grows = value.length === buffer.byteLength && value.length < BUFFER_BYTES.most;
      if (grows) buffer = new ArrayBuffer(4 * value.length);
    }
  } catch (error) {
    stop();
    throw error;
  }
}
