import { createParser } from "eventsource-parser";
import { readPieces, readStart } from "../api/bodies.ts";
import { addressOf } from "../api/endpoint-address.ts";
import { isBatonError } from "../api/errors.ts";
import type { ChatOptions, Endpoint } from "./chat.ts";
import { type Draft, REPLY_CHARACTERS, tooLarge } from "./draft.ts";
import { Failure, httpFailure, streamFailure } from "./failures.ts";

const ERROR_BYTES = 64_000;
/** Room for a reply at its limit, escaped as JSON. */
const EVENT_CHARACTERS = 4 * REPLY_CHARACTERS;
/** An endpoint that sends keep-alives for ever is given up after this long. */
const ATTEMPT_MS = 60 * 60_000;
/** Once a reply has finished, how long its usage may take to follow. */
const USAGE_MS = 5000;
/** A stream read to its end leaves its connection open for the next request. */
const END_MS = 50;

/** `taken`: the endpoint has the request and has not refused it, so it may be working on it. */
export interface Wire {
  taken: boolean;
}

/** Sends one request and reads its reply into the draft. Throws a Failure, unless aborted. */
export async function attempt(
  endpoint: Endpoint,
  body: string,
  draft: Draft,
  { fetch, signal }: ChatOptions,
  wire: Wire,
): Promise<void> {
  const { url, headers } = addressOf(endpoint);
  const watch = new SilenceWatch(endpoint.timeout_seconds * 1000);
  try {
    const either = AbortSignal.any([signal, watch.signal]);
    const clock = {
      pause() {
        wire.taken = false;
        watch.pause();
      },
      resume() {
        wire.taken = true;
        watch.resume();
      },
    };
    const request = { method: "POST", headers, body, signal: either, clock };
    wire.taken = true;
    const response = await fetch(url, request);
    wire.taken = response.ok;
    if (!response.ok) throw httpFailure(response, (await readStart(response, ERROR_BYTES)).text);
    await readReply(response, draft, watch);
  } catch (error) {
    signal.throwIfAborted();
    wire.taken &&= watch.signal.aborted;
    if (error instanceof Failure) throw error;
    if (isBatonError(error)) throw new Failure("endpoint_rejected", error.message);
    if (draft.finished || watch.done) return;
    const silence = `it was silent for ${endpoint.timeout_seconds} s (its timeout_seconds)`;
    throw new Failure("endpoint_unavailable", watch.signal.aborted ? silence : causeOf(error));
  } finally {
    watch.pause();
  }
}

async function readReply(response: Response, draft: Draft, watch: SilenceWatch): Promise<void> {
  const parser = createParser({
    maxBufferSize: EVENT_CHARACTERS,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw tooLarge();
    },
    onEvent({ event, data }) {
      if (event === "error") throw streamFailure(data);
      if (data.trim() === "[DONE]") watch.done = true;
      else if (data && event !== "ping") draft.add(data);
    },
  });
  // The content type is often wrong, so the first character tells a stream from a plain reply.
  let plain: boolean | undefined;
  let whole = "";
  await readPieces(response, (text, stop) => {
    if (plain === undefined && text.trim()) plain = /^\s*[{[<]/.test(text);
    if (plain) whole += text;
    else parser.feed(text);
    if (whole.length > EVENT_CHARACTERS) throw tooLarge();
    watch.heard(draft.finished);
    if (watch.done) return;
    draft.check(() => {
      stop();
      watch.abort();
    });
  });
  if (plain) return draft.add(whole);
  if (!draft.finished && !watch.done) {
    throw new Failure("endpoint_unavailable", "its stream ended before the reply did");
  }
}

function causeOf(error: unknown): string {
  const { message, cause } = error as Error & { cause?: Error };
  return `the connection failed (${cause?.message || message}); check that it runs at its base_url`;
}

/** Aborts when nothing has been heard for too long. */
class SilenceWatch {
  readonly #controller = new AbortController();
  readonly #giveUpAt = Date.now() + ATTEMPT_MS;
  readonly #limitMs: number;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #ringsAt = Number.POSITIVE_INFINITY;
  #abortAt = 0;
  readonly signal = this.#controller.signal;
  /** The stream has said that nothing more will come. */
  done = false;

  constructor(limitMs: number) {
    this.#limitMs = limitMs;
    this.resume();
  }

  heard(finished: boolean): void {
    if (Date.now() > this.#giveUpAt) throw new Failure("endpoint_rejected", "its reply never ends");
    const wait = this.done ? END_MS : Math.min(this.#limitMs, finished ? USAGE_MS : Infinity);
    this.#abortAt = Date.now() + wait;
    // A timer for each token would cost more than reading it, so an early one just sets another.
    if (this.#abortAt < this.#ringsAt) this.#setTimer();
  }

  #setTimer(): void {
    this.pause();
    const time = this.#abortAt;
    const ring = () => (this.#abortAt > time ? this.#setTimer() : this.#controller.abort());
    this.#ringsAt = time;
    this.#timer = setTimeout(ring, time - Date.now());
  }

  /** Closes the connection, which is what makes an endpoint stop writing. */
  abort(): void {
    this.#controller.abort();
  }

  pause(): void {
    clearTimeout(this.#timer);
    this.#ringsAt = Number.POSITIVE_INFINITY;
  }

  resume(): void {
    this.heard(false);
  }
}
