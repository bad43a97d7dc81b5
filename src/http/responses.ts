import type { ParserCallbacks } from "eventsource-parser";
import { eventParser, readPieces, readStart, type StopReading } from "./bodies.ts";
import { causeOf } from "./client.ts";
import { Fault, TooLarge } from "./fault.ts";

const REFUSAL_BYTES = 1024 * 1024;

export function isEventStream(response: Response): boolean {
  return /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
}

function asFault(error: unknown): never {
  if (error instanceof Fault) throw error;
  throw new Fault("unknown", `the connection broke (${causeOf(error)})`);
}

export async function readText(response: Response, limitBytes: number): Promise<string> {
  const { text, whole } = await readStart(response, limitBytes).catch(asFault);
  if (!whole) throw new TooLarge();
  return text;
}

/** The body of a response whose status already says what matters. */
export function readRefusal(response: Response): Promise<string> {
  return readText(response, REFUSAL_BYTES).then(
    (text) => text.trim(),
    () => "",
  );
}

/** Reads to the stream's end, or until `afterPiece` stops it. The limit is on each event. */
export function readEvents(
  response: Response,
  limit: number,
  callbacks: ParserCallbacks,
  afterPiece?: (stop: StopReading) => void,
): Promise<void> {
  const parser = eventParser(limit, () => new TooLarge(), callbacks);
  return readPieces(response, (text, stop) => {
    parser.feed(text);
    afterPiece?.(stop);
  }).catch(asFault);
}
