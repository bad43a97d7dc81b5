import { setTimeout as sleep } from "node:timers/promises";
import type { ParserCallbacks } from "eventsource-parser";
import type { JsonObject } from "../api/json.ts";
import { type Http, type HttpRequest, statusFault } from "../http/client.ts";
import { deadlineOf } from "../http/deadline.ts";
import { Fault, TooLarge } from "../http/fault.ts";
import { isEventStream, readEvents, readRefusal, readText } from "../http/responses.ts";
import {
  answers,
  decode,
  encode,
  type Incoming,
  type Receiver,
  type RpcRequest,
  type Transport,
  verdictIn,
} from "./transport.ts";

/** A stream read to its end leaves its connection open for the next request. */
const END_MS = 20;
const RESUME_MS = 250;
const SHORTEST_RESUME_MS = 50;

/** How far the stream that answers one request has been read. */
interface Progress {
  request: RpcRequest;
  answer?: Incoming;
  lastEventId?: string;
  retryMs: number;
}

/** Streamable HTTP: each request is a POST, answered by JSON or by a stream of its own. */
export class StreamableTransport implements Transport {
  readonly #http: Http;
  readonly #limitBytes: number;
  readonly #receive: Receiver;
  #session: string | null = null;
  #listening: AbortController | undefined;
  version: string | undefined;

  constructor(http: Http, limitBytes: number, receive: Receiver) {
    this.#http = http;
    this.#limitBytes = limitBytes;
    this.#receive = receive;
  }

  async request(request: RpcRequest, signal: AbortSignal, headers = {}): Promise<Incoming> {
    const [body, clock] = [encode(request), deadlineOf(signal)];
    const response = await this.#send({ method: "POST", headers, body, signal, clock });
    if (!response.ok) return verdictIn(response, request);
    if (request.method === "initialize") this.#session = response.headers.get("mcp-session-id");
    const progress: Progress = { request, retryMs: RESUME_MS };
    if (isEventStream(response)) await this.#follow(response, progress, signal);
    else this.#take(await readText(response, this.#limitBytes), progress);
    if (progress.answer) return progress.answer;
    const type = response.headers.get("content-type") ?? "empty";
    throw new Fault(
      "unknown",
      `its response (${response.status}, ${type}) ended without an answer`,
    );
  }

  /** Reads a request's stream, and takes it up again where a session's server lets us. */
  async #follow(first: Response, progress: Progress, signal: AbortSignal) {
    for (let response = first; ; ) {
      let timer: ReturnType<typeof setTimeout> | undefined;
      const callbacks: ParserCallbacks = {
        onId: (id) => Object.assign(progress, { lastEventId: id }),
        onRetry: (retryMs) => Object.assign(progress, { retryMs }),
        onEvent: ({ data }) => this.#take(data, progress),
      };
      const broke = await readEvents(response, this.#limitBytes, callbacks, (stop) => {
        if (progress.answer) timer ??= setTimeout(stop, END_MS);
      }).catch((fault: Fault) => fault);
      clearTimeout(timer);
      if (progress.answer) return;
      const resumable = this.#session && progress.lastEventId && !(broke instanceof TooLarge);
      if (!resumable && broke) throw broke;
      if (!resumable) return;
      response = await this.#resume(progress, signal);
    }
  }

  async #resume({ lastEventId = "", retryMs }: Progress, signal: AbortSignal): Promise<Response> {
    try {
      await sleep(Math.max(retryMs, SHORTEST_RESUME_MS), undefined, { signal });
      const headers = { "last-event-id": lastEventId };
      const response = await this.#send({ method: "GET", headers, signal });
      if (response.ok && isEventStream(response)) return response;
      throw statusFault(response.status, await readRefusal(response));
    } catch (error) {
      // However this request failed, the call itself was delivered.
      throw new Fault(
        "unknown",
        `its stream broke and did not resume: ${(error as Error).message}`,
      );
    }
  }

  #take(text: string, progress?: Progress): void {
    for (const message of decode(text)) {
      if (progress && answers(message, progress.request)) progress.answer ??= message;
      else if (message.method) this.#receive(message, progress?.request.id);
    }
  }

  async post(message: JsonObject, signal: AbortSignal): Promise<void> {
    const response = await this.#send({
      method: "POST",
      headers: {},
      body: encode(message),
      signal,
    });
    if (!response.ok) throw statusFault(response.status, await readRefusal(response));
    await (isEventStream(response) ? response.body?.cancel() : readRefusal(response));
  }

  listen(): Promise<unknown> | undefined {
    if (!this.#session || this.#listening) return undefined;
    this.#listening = new AbortController();
    const onEvent = ({ data }: { data: string }) => this.#take(data);
    const opened = this.#send({ method: "GET", headers: {}, signal: this.#listening.signal });
    opened
      .then((response) => readEvents(response, this.#limitBytes, { onEvent }))
      // A server need not offer this stream, and calls do not depend on it.
      .catch(() => {});
    return opened;
  }

  release(): void {
    this.#listening?.abort();
    this.#listening = undefined;
  }

  async close(signal: AbortSignal): Promise<void> {
    if (this.#session)
      await readRefusal(await this.#send({ method: "DELETE", headers: {}, signal }));
  }

  #send(request: HttpRequest): Promise<Response> {
    const headers = {
      accept:
        request.method === "GET" ? "text/event-stream" : "application/json, text/event-stream",
      ...(request.body && { "content-type": "application/json" }),
      ...(this.version && { "mcp-protocol-version": this.version }),
      ...(this.#session && { "mcp-session-id": this.#session }),
      ...request.headers,
    };
    return this.#http.send({ ...request, headers });
  }
}
