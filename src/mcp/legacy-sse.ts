import type { JsonObject } from "../api/json.ts";
import { type Http, statusFault } from "../http/client.ts";
import { type Deadline, deadlineOf, unlessAborted, within } from "../http/deadline.ts";
import { Fault, Stale, TooLarge } from "../http/fault.ts";
import { isEventStream, readEvents, readRefusal } from "../http/responses.ts";
import {
  decode,
  encode,
  type Incoming,
  type Receiver,
  type RpcRequest,
  type Transport,
  verdictIn,
} from "./transport.ts";

/** A Streamable HTTP server may answer a GET with a stream too, and then say nothing. */
const ENDPOINT_MS = 10_000;

/** HTTP+SSE of 2024: one stream carries every answer, and the session lasts as long as it does. */
export class LegacySseTransport implements Transport {
  readonly #http: Http;
  readonly #limitBytes: number;
  readonly #receive: Receiver;
  readonly #stream = new AbortController();
  readonly #pending = new Map<string, PromiseWithResolvers<Incoming>>();
  #endpoint: Promise<string> | undefined;
  version: string | undefined;

  constructor(http: Http, limitBytes: number, receive: Receiver) {
    this.#http = http;
    this.#limitBytes = limitBytes;
    this.#receive = receive;
  }

  async request(request: RpcRequest, signal: AbortSignal): Promise<Incoming> {
    if (this.#stream.signal.aborted) throw new Stale("its stream has closed");
    const answer = Promise.withResolvers<Incoming>();
    const key = String(request.id);
    this.#pending.set(key, answer);
    try {
      const [, message] = await Promise.all([
        this.#send(request, signal, deadlineOf(signal)).then(async (response) => {
          if (response.ok) await readRefusal(response);
          else answer.resolve(await verdictIn(response, request));
        }),
        unlessAborted(answer.promise, signal),
      ]);
      return message;
    } finally {
      this.#pending.delete(key);
    }
  }

  async post(message: JsonObject, signal: AbortSignal): Promise<void> {
    const response = await this.#send(message, signal);
    const said = await readRefusal(response);
    if (!response.ok) throw statusFault(response.status, said);
  }

  async #send(message: RpcRequest | JsonObject, signal: AbortSignal, clock?: Deadline) {
    this.#endpoint ??= within(ENDPOINT_MS, signal, (soon) =>
      unlessAborted(this.#open(), soon).catch((error) => {
        throw soon.aborted ? new Stale("its stream named no endpoint") : error;
      }),
    );
    const url = await this.#endpoint;
    const headers = {
      "content-type": "application/json",
      ...(this.version && { "mcp-protocol-version": this.version }),
    };
    const body = encode(message);
    return this.#http.send({ method: "POST", url, headers, body, signal, clock });
  }

  /** Gives the URL to post to, which is the stream's first event. */
  async #open(): Promise<string> {
    const { signal } = this.#stream;
    const headers = { accept: "text/event-stream" };
    const response = await this.#http.send({ method: "GET", headers, signal });
    if (!response.ok) throw statusFault(response.status, await readRefusal(response));
    if (!isEventStream(response)) throw new Stale("its answer to a GET is not an event stream");
    const endpoint = Promise.withResolvers<string>();
    readEvents(response, this.#limitBytes, {
      onEvent: ({ event, data }) => {
        if (event === "endpoint") endpoint.resolve(this.#sameOrigin(data));
        else for (const message of decode(data)) this.#take(message);
      },
    })
      .then(() => Promise.reject(new Fault("unknown", "its stream ended without an answer")))
      .catch((fault: Fault) => {
        endpoint.reject(fault);
        this.#fail(fault);
      });
    return endpoint.promise;
  }

  #sameOrigin(reference: string): string {
    const url = new URL(reference, this.#http.url);
    if (url.origin === new URL(this.#http.url).origin) return url.href;
    throw new Fault("unknown", "it wants messages, and so its credentials, sent to another origin");
  }

  #take(message: Incoming): void {
    if (message.method) this.#receive(message);
    else this.#pending.get(String(message.id))?.resolve(message);
  }

  #fail(fault: Fault): void {
    this.release();
    // With several calls under way, nothing tells whose answer was too large.
    const whose = fault instanceof TooLarge && this.#pending.size > 1;
    const cause = whose ? new Fault("unknown", "an answer too large broke its stream") : fault;
    for (const answer of this.#pending.values()) answer.reject(cause);
  }

  listen(): undefined {}

  release(): void {
    this.#stream.abort();
  }

  /** The session has ended with its stream. */
  async close(): Promise<void> {}
}
