import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { type Context, Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { streamSSE } from "hono/streaming";
import { addressOf, secretsOf } from "../../src/api/endpoint-address.ts";
import type { EndpointConfig } from "../../src/api/endpoints.ts";
import { JsonObject } from "../../src/api/json.ts";
import { redact } from "../../src/api/redaction.ts";
import { reasonOf } from "../errors.ts";
import { listen } from "../loopback.ts";
import { type KeptReply, ReplyStore, Usage } from "./store.ts";

const MAX_BODY_BYTES = 8_000_000;
/** How long a caller gets to hang up again on a reply that it once hung up on. */
const HANG_UP_MS = 5000;

export type Upstream = Pick<EndpointConfig, "base_url" | "api_key" | "constrained_decoding">;

export interface Exchange {
  request: JsonObject;
  reply: KeptReply;
  /** The model was not asked. */
  replayed: boolean;
  /** How long the caller waited this time, with any wait for the model to start. */
  waitedSeconds: number;
}

export interface ProxyOptions {
  file: string;
  /** Called once, at the first request that has no kept reply. Without it, those are refused. */
  start?: () => Promise<Upstream>;
  /** Whatever changes the model's replies without being in a request, such as its clock. */
  setting?: string;
  /** Also gets each reply that is used, and so becomes `file` without the replies that are not. */
  copyTo?: string;
  /** By default any free port, and a random key. */
  port?: number;
  key?: string;
  hangUpMs?: number;
  /** Told of each request as it comes. The promise has no exchange if the request failed. */
  onRequest?: (exchange: Promise<Exchange | undefined>) => void;
}

export interface ReplyProxy {
  /** To lay over the real endpoint's settings. */
  address: { base_url: string; api_key: string };
  port: number;
  close(): Promise<void>;
}

/**
 * A streaming Chat Completions endpoint on loopback, which asks the real one each request only once.
 *
 * @example
 * const proxy = await keepReplies({ file: "replies.jsonl", start: async () => model.endpoint });
 */
export async function keepReplies(options: ProxyOptions): Promise<ReplyProxy> {
  const keeper = new Keeper(options);
  const { key = randomUUID() } = options;
  const app = new Hono()
    .use(bearerAuth({ token: key }), bodyLimit({ maxSize: MAX_BODY_BYTES }))
    .post("/v1/chat/completions", (c) => keeper.answer(c))
    .onError((error, c) =>
      error instanceof HTTPException ? error.getResponse() : failure(c, 502, reasonOf(error)),
    );
  const { url, port, close } = await listen(options.port ?? 0, app.fetch);
  return { address: { base_url: `${url}/v1`, api_key: key }, port, close };
}

class Keeper {
  readonly #options: ProxyOptions;
  readonly #store: ReplyStore;
  readonly #copy: ReplyStore | undefined;
  #upstream: Promise<Upstream> | undefined;

  constructor(options: ProxyOptions) {
    const { file, copyTo, setting } = options;
    this.#options = options;
    this.#store = new ReplyStore(file, setting);
    this.#copy = copyTo ? new ReplyStore(copyTo, setting) : undefined;
    if (options.start) this.#store.requireWritable();
    this.#copy?.requireWritable();
  }

  async answer(c: Context): Promise<Response> {
    const request = JsonObject.safeParse(await c.req.json().catch(() => undefined)).data;
    if (request?.stream !== true) return failure(c, 400, "Send a JSON object with stream: true.");
    const { promise, resolve } = Promise.withResolvers<Exchange | undefined>();
    this.#options.onRequest?.(promise);
    const arrived = performance.now();
    const kept = this.#store.find(request);
    const end = (reply?: KeptReply) => {
      if (reply && this.#copy && this.#copy.find(request)?.finish !== reply.finish) {
        this.#copy.keep(request, reply);
      }
      resolve(reply && { request, reply, replayed: Boolean(kept), waitedSeconds: since(arrived) });
    };
    if (kept) return this.#replay(c, request, kept, end);
    return this.#record(c, request, end).catch((error) => {
      end();
      throw error;
    });
  }

  #replay(c: Context, request: JsonObject, reply: KeptReply, end: End): Response {
    return streamSSE(c, async (stream) => {
      const sender = new Sender(request, (text) => stream.write(text));
      const pieces = joined(reply.pieces);
      const last = reply.finish === null ? undefined : pieces.pop();
      for (const piece of pieces) await sender.piece(piece);
      if (reply.finish !== null) {
        end(reply);
        return sender.finish(reply, last);
      }
      const { signal } = c.req.raw;
      await sleep(this.#options.hangUpMs ?? HANG_UP_MS, null, { signal }).catch(() => {});
      // This caller wants the rest. The stream breaks off, and its retry reaches the model.
      if (!signal.aborted) this.#store.forget(request);
      end(signal.aborted ? reply : undefined);
    });
  }

  async #record(c: Context, request: JsonObject, end: End): Promise<Response> {
    const { start, file } = this.#options;
    if (!start) {
      end();
      return failure(c, 400, `${file} has no reply to this request. Record the replies again.`);
    }
    this.#upstream ??= start();
    const upstream = await this.#upstream;
    const { signal } = c.req.raw;
    const asked = performance.now();
    const response = await forward(request, upstream, signal);
    const { body, ok, status, headers } = response;
    // An error may quote the real endpoint's key, which the caller does not know to hide.
    const hide = (text: string) => redact(text, secretsOf(upstream));
    if (!ok || !body) {
      end();
      const passed = [...headers].filter(([name]) => /^(content-type|retry-after)/.test(name));
      return new Response(hide(await response.text()), { status, headers: passed });
    }
    return streamSSE(c, async (stream) => {
      const sender = new Sender(request, (text) => stream.write(text));
      const reply: KeptReply = { pieces: [], finish: null, seconds: 0 };
      // A stream that breaks off has no finish, which is all that the caller needs to see.
      await relay(body, reply, sender, hide).catch(() => {});
      reply.seconds = since(asked);
      if (reply.finish === null && !(signal.aborted && reply.pieces.length > 0)) return end();
      end(reply);
      this.#store.keep(request, reply);
      if (reply.finish !== null) await sender.finish(reply);
    });
  }
}

type End = (reply?: KeptReply) => void;
type Piece = KeptReply["pieces"][number];

/**
 * A caller decides whether to hang up by what has arrived. With the text in one piece, and the finish
 * beside it, that cannot depend on how the network splits a burst.
 */
function joined(pieces: Piece[]): Piece[] {
  const all: Piece[] = [];
  for (const piece of pieces) {
    const continues = typeof piece === "string" && typeof all.at(-1) === "string";
    all.push(continues ? `${all.pop()}${piece}` : piece);
  }
  return all;
}

function forward(request: JsonObject, upstream: Upstream, signal: AbortSignal): Promise<Response> {
  const { url, headers } = addressOf(upstream);
  // Usage comes last, so a reply that is hung up on has none. llama.cpp can say early what it read.
  const progress = upstream.constrained_decoding === "llama.cpp" && { return_progress: true };
  return fetch(url, {
    method: "POST",
    headers,
    body: JSON.stringify({ ...request, ...progress }),
    redirect: "manual",
    signal,
  });
}

/** Passes the deltas on as they come, and adds them to `reply`. */
async function relay(
  body: ReadableStream,
  reply: KeptReply,
  sender: Sender,
  hide: (text: string) => string,
): Promise<void> {
  const parser = new EventSourceParserStream({ onComment: () => sender.keepAlive() });
  for await (const { data } of body.pipeThrough(new TextDecoderStream()).pipeThrough(parser)) {
    if (data === "[DONE]") return;
    const { error, usage, choices, prompt_progress } = JSON.parse(data);
    if (error) return sender.error(hide(JSON.stringify(error)));
    if (prompt_progress) {
      const { total: prompt_tokens, cache: cached_tokens } = prompt_progress;
      reply.usage = Usage.parse({ prompt_tokens, prompt_tokens_details: { cached_tokens } });
    }
    if (usage) reply.usage = Usage.parse(usage);
    reply.finish = choices?.[0]?.finish_reason ?? reply.finish;
    for (const entry of choices?.[0]?.logprobs?.content ?? []) {
      reply.logprobs ??= [];
      reply.logprobs.push(entry);
    }
    const { role: _, ...delta } = choices?.[0]?.delta ?? {};
    const piece = Object.keys(delta).some((name) => name !== "content") ? delta : delta.content;
    if (!piece) continue;
    reply.pieces.push(piece);
    await sender.piece(piece);
  }
}

/** Writes a reply as a Chat Completions stream. */
class Sender {
  readonly #head: object;
  readonly #write: (text: string) => Promise<unknown>;

  constructor({ model }: JsonObject, write: (text: string) => Promise<unknown>) {
    this.#head = { id: `chatcmpl-${randomUUID()}`, object: "chat.completion.chunk", model };
    this.#write = write;
  }

  piece(piece: Piece, finish_reason: string | null = null, logprobs?: object): Promise<void> {
    const delta = {
      role: "assistant",
      ...(typeof piece === "string" ? { content: piece } : piece),
    };
    return this.event({ ...this.#head, choices: [{ index: 0, delta, logprobs, finish_reason }] });
  }

  async finish({ finish, logprobs, usage }: KeptReply, last: Piece = {}): Promise<void> {
    await this.piece(last, finish, logprobs && { content: logprobs });
    if (usage) await this.event({ ...this.#head, choices: [], usage });
    await this.#write("data: [DONE]\n\n");
  }

  async error(json: string): Promise<void> {
    await this.#write(`data: {"error":${json}}\n\n`);
  }

  async event(data: object): Promise<void> {
    await this.#write(`data: ${JSON.stringify(data)}\n\n`);
  }

  keepAlive(): void {
    void this.#write(":\n\n");
  }
}

function failure(c: Context, code: 400 | 502, message: string): Response {
  return c.json({ error: { code, message } }, code);
}

const since = (start: number) => Math.round(performance.now() - start) / 1000;
