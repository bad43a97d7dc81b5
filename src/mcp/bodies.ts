import { createParser, type ParserCallbacks } from "eventsource-parser";
import { Fault, TooLarge } from "./fault.ts";
import { causeOf } from "./http.ts";

const REFUSAL_BYTES = 1024 * 1024;

export function isEventStream(response: Response): boolean {
  return /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
}

async function read(response: Response, take: (text: string, bytes: number) => void) {
  const decoder = new TextDecoder();
  try {
    for await (const bytes of response.body ?? []) {
      take(decoder.decode(bytes, { stream: true }), bytes.byteLength);
    }
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault("unknown", `the connection broke (${causeOf(error)})`);
  }
}

export async function readText(response: Response, limitBytes: number): Promise<string> {
  let whole = "";
  let size = 0;
  await read(response, (text, bytes) => {
    size += bytes;
    if (size > limitBytes) throw new TooLarge();
    whole += text;
  });
  return whole;
}

/** The body of a response whose status already says what matters. */
export function readRefusal(response: Response): Promise<string> {
  return readText(response, REFUSAL_BYTES).then(
    (text) => text.trim(),
    () => "",
  );
}

/** Reads to the stream's end. The limit is on each event. */
export function readEvents(
  response: Response,
  limit: number,
  callbacks: ParserCallbacks,
): Promise<void> {
  const parser = createParser({
    ...callbacks,
    maxBufferSize: limit,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw new TooLarge();
    },
  });
  return read(response, (text) => parser.feed(text));
}
