import type { EventSourceMessage } from "eventsource-parser";
import { eventParser, readStart } from "../http/bodies.ts";
import type { ChatRequest, Endpoint, Model } from "./chat.ts";
import { Draft, REPLY_CHARACTERS, tooLarge } from "./draft.ts";
import { Failure, failureOf, httpFailure } from "./failures.ts";

const ERROR_BYTES = 64_000;
/** Room for a reply at its limit, escaped as JSON. */
export const EVENT_CHARACTERS = 4 * REPLY_CHARACTERS;
/** An endpoint that sends keep-alives for ever is given up after this long. */
const ATTEMPT_MS = 60 * 60_000;
/** Once a reply has finished, how long its usage may take to follow. */
const USAGE_MS = 5000;
/** A stream read to its end leaves its connection open for the next request. */
const END_MS = 50;

/** How to talk to one kind of endpoint. It is made anew for each reply. */
export interface Protocol extends Pick<Model, "adapt"> {
  /** Posts the request on the connection, and writes the reply into the draft as it arrives. */
  exchange(request: ChatRequest, connection: Connection, draft: Draft): Promise<void>;
}

/** Gives every protocol the same timeouts, limits and failures. */
export function httpModel(endpoint: Endpoint, protocol: Protocol, send: typeof fetch): Model {
  return {
    endpoint,
    adapt: protocol.adapt,
    prepare(request, signal, show) {
      const draft = new Draft(endpoint, request, show);
      const connection = new Connection(endpoint, send, signal, draft);
      return {
        async send() {
          await connection.run(() => protocol.exchange(request, connection, draft));
          return draft.finish();
        },
        used: () => (connection.taken || draft.begun ? draft.usage : null),
      };
    },
  };
}

/** Parses server-sent events, each of a limited size. */
export function replyParser(onEvent: (event: EventSourceMessage) => void) {
  return eventParser(EVENT_CHARACTERS, tooLarge, { onEvent });
}

/** One HTTP request to an endpoint. It is closed when the endpoint has been silent for too long. */
export class Connection {
  readonly #endpoint: Endpoint;
  readonly #send: typeof fetch;
  readonly #signal: AbortSignal;
  readonly #draft: Draft;
  readonly #closer = new AbortController();
  #giveUpAt = Number.POSITIVE_INFINITY;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #ringsAt = Number.POSITIVE_INFINITY;
  #closeAt = 0;
  /** The endpoint has the request and has not refused it, so it may be working on it. */
  taken = false;
  /** The stream has said that nothing more will come. */
  done = false;

  constructor(endpoint: Endpoint, send: typeof fetch, signal: AbortSignal, draft: Draft) {
    this.#endpoint = endpoint;
    this.#send = send;
    this.#signal = signal;
    this.#draft = draft;
  }

  /** Turns whatever goes wrong into a `Failure`. A reply that had finished by then stands. */
  async run(exchange: () => Promise<void>): Promise<void> {
    try {
      await exchange();
    } catch (error) {
      this.#signal.throwIfAborted();
      const silent = this.#closer.signal.aborted;
      this.taken &&= silent;
      this.close();
      if (!(error instanceof Failure) && (this.#draft.finished || this.done)) return;
      const seconds = this.#endpoint.timeout_seconds;
      throw failureOf(error, silent && `it was silent for ${seconds} s (its timeout_seconds)`);
    } finally {
      this.#stopTimer();
    }
  }

  /** Starts the clock. The signal aborts when the connection is closed. */
  open(): AbortSignal {
    this.#giveUpAt = Date.now() + ATTEMPT_MS;
    this.taken = true;
    this.heard();
    return AbortSignal.any([this.#signal, this.#closer.signal]);
  }

  /** Gives a response only if its status is a success. */
  async post(url: string, headers: HeadersInit, body: string): Promise<Response> {
    const clock = {
      pause: () => {
        this.taken = false;
        this.#stopTimer();
      },
      resume: () => {
        this.taken = true;
        this.heard();
      },
    };
    const request = { method: "POST", headers, body, signal: this.open(), clock };
    const send = this.#send;
    const response = await send(url, request);
    this.taken = response.ok;
    if (!response.ok) throw httpFailure(response, (await readStart(response, ERROR_BYTES)).text);
    return response;
  }

  /** To be called when bytes have arrived. The allowed silence starts again. */
  heard(): void {
    if (Date.now() > this.#giveUpAt) throw new Failure("endpoint_rejected", "its reply never ends");
    const limitMs = this.#endpoint.timeout_seconds * 1000;
    const wait = this.done ? END_MS : Math.min(limitMs, this.#draft.finished ? USAGE_MS : Infinity);
    this.#closeAt = Date.now() + wait;
    // A timer for each token would cost more than reading it, so an early one just sets another.
    if (this.#closeAt < this.#ringsAt) this.#setTimer();
  }

  /** Closing the connection is what makes an endpoint stop writing. */
  close(): void {
    this.#closer.abort();
  }

  #setTimer(): void {
    this.#stopTimer();
    const time = this.#closeAt;
    const ring = () => (this.#closeAt > time ? this.#setTimer() : this.close());
    this.#ringsAt = time;
    this.#timer = setTimeout(ring, time - Date.now());
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#ringsAt = Number.POSITIVE_INFINITY;
  }
}
