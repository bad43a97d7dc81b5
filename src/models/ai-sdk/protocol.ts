import type { LanguageModelV4, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { isObject, objectFrom, parseExact } from "../../api/exact-json.ts";
import type { JsonObject } from "../../api/json.ts";
import { type Connection, type Protocol, replyParser } from "../attempt.ts";
import type { ChatRequest, Endpoint, Tokens } from "../chat.ts";
import type { Draft } from "../draft.ts";
import { echoFor, providerOf } from "../echo.ts";
import { brokeOff, Failure, streamFailure } from "../failures.ts";
import { replyCap } from "../tokens.ts";
import { promptOf } from "./prompt.ts";
import { PartReader } from "./stream.ts";

/** One of the AI SDK's provider packages. */
export interface SdkProvider {
  model(
    settings: { baseURL: string; apiKey: string; fetch: typeof fetch },
    name: string,
  ): LanguageModelV4;
  /** Adds the provider's own options to a call. */
  prepare?(call: LanguageModelV4CallOptions): LanguageModelV4CallOptions;
  /** Changes the data of one event before the SDK reads it. */
  rewrite?(data: string): string;
  /** The usage in an event that comes before the end. The SDK reports it only with a whole reply. */
  earlyUsage?(data: string): Partial<Tokens> | undefined;
}

/** Given no key, a provider would send one from the environment, which is the operator's. */
const NO_KEY = "baton-has-no-key";
/** A signature may hold only for the very prompt that led to it, and compaction changes that. */
const REFUSES_ECHO = /signature|thinking\W+block|encrypted.content/i;
/** These are refused in a request that has no tools, and `parameters` cannot add tools. */
const TOOL_FIELDS = ["tools", "tool_choice", "parallel_tool_calls", "toolConfig"];

/**
 * A protocol from an SDK provider. The SDK only translates: its `fetch` is Baton's connection, so
 * the guard on addresses, the timeouts, the limits and the retries are those of any endpoint.
 */
export function sdkProtocol(provider: SdkProvider): (endpoint: Endpoint) => Protocol {
  return (endpoint) =>
    sdkCalls(endpoint, async (call, connection, draft) => {
      const relay = new Relay(endpoint, connection, (data) => {
        draft.reported = provider.earlyUsage?.(data) ?? draft.reported;
        return provider.rewrite?.(data) ?? data;
      });
      const reader = new PartReader(draft);
      try {
        const { origin, pathname } = new URL(endpoint.base_url);
        const apiKey = endpoint.api_key || NO_KEY;
        const settings = { baseURL: origin + pathname, apiKey, fetch: relay.fetch };
        const model = provider.model(settings, endpoint.model);
        const { stream } = await model.doStream(provider.prepare?.(call) ?? call);
        for await (const part of stream) {
          reader.read(part);
          if (part.type === "finish") connection.done = true;
          if (connection.done) connection.heard();
          draft.check(() => connection.close());
        }
        if (!draft.finished) throw brokeOff();
      } catch (error) {
        throw relay.causeOf(error);
      }
    });
}

/** A protocol that takes its requests in the SDK's form. */
export function sdkCalls(
  endpoint: Endpoint,
  exchange: (
    call: LanguageModelV4CallOptions,
    connection: Connection,
    draft: Draft,
  ) => Promise<void>,
): Protocol {
  let echoes = true;
  return {
    adapt(refusal) {
      if (!echoes || !REFUSES_ECHO.test(refusal)) return false;
      echoes = false;
      return true;
    },
    exchange: (request, ...rest) => exchange(callOf(endpoint, request, echoes), ...rest),
  };
}

function callOf(
  endpoint: Endpoint,
  request: ChatRequest,
  echoes: boolean,
): LanguageModelV4CallOptions {
  const provider = providerOf(endpoint);
  const tools = request.functions?.map(({ name, description, parameters }) => ({
    type: "function" as const,
    name,
    description,
    inputSchema: parameters,
  }));
  return {
    prompt: promptOf(request.messages, (reply) => (echoes ? echoFor(provider, reply) : {})),
    tools: tools?.length ? tools : undefined,
    maxOutputTokens: replyCap(endpoint, request),
  };
}

/** Stands between the SDK and the connection, for one request. */
class Relay {
  readonly #endpoint: Endpoint;
  readonly #connection: Connection;
  readonly #rewrite: (data: string) => string;
  #posted = false;
  /** What the connection threw. The SDK would wrap it in errors of its own. */
  #thrown: unknown;

  constructor(endpoint: Endpoint, connection: Connection, rewrite: (data: string) => string) {
    this.#endpoint = endpoint;
    this.#connection = connection;
    this.#rewrite = rewrite;
  }

  readonly fetch: typeof fetch = async (input, init) => {
    const { base_url, headers: own = {}, parameters } = this.#endpoint;
    const url = new URL(String(input));
    url.search = [url.search.slice(1), new URL(base_url).search.slice(1)].filter(Boolean).join("&");
    const given = [...new Headers(init?.headers)];
    const headers = new Headers(
      given.filter(([name, value]) => name !== "user-agent" && !value.includes(NO_KEY)),
    );
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    const body = parameters ? withParameters(String(init?.body), parameters) : String(init?.body);
    this.#posted = true;
    const response = await this.#noting(() => this.#connection.post(url.href, headers, body));
    return new Response(response.body && this.#events(response.body));
  };

  /** The same events, each within the size limit. Only what the SDK has asked for is read. */
  #events(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
    const reader = body.getReader();
    const [decoder, encoder] = [new TextDecoder(), new TextEncoder()];
    let events = "";
    const parser = replyParser(({ data }) => {
      events += `data: ${this.#rewrite(data).replaceAll("\n", "\ndata: ")}\n\n`;
    });
    return new ReadableStream({
      pull: (controller) =>
        this.#noting(async () => {
          for (events = ""; !events; ) {
            const { done, value } = await reader.read();
            if (done) return controller.close();
            this.#connection.heard();
            parser.feed(decoder.decode(value, { stream: true }));
          }
          controller.enqueue(encoder.encode(events));
        }),
    });
  }

  async #noting<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      this.#thrown ??= error;
      throw error;
    }
  }

  /** What lies behind an error that came out of the SDK. */
  causeOf(error: unknown): unknown {
    if (error instanceof Failure) return error;
    if (this.#thrown) return this.#thrown;
    const { message, statusCode, data, responseBody } = Object(error);
    if (!this.#posted) {
      return new Failure("endpoint_rejected", `its protocol cannot carry the request: ${message}`);
    }
    if (data === undefined && responseBody === undefined) {
      const cause = `it sent something other than the protocol "${this.#endpoint.protocol}" (check its base_url and protocol): ${message}`;
      return new Failure("endpoint_unavailable", cause);
    }
    return streamFailure(JSON.stringify({ message, details: data ?? responseBody }), statusCode);
  }
}

/** Baton's own fields come first. An object that both have, such as `generationConfig`, is merged. */
function withParameters(text: string, parameters: JsonObject): string {
  const body = parseExact<JsonObject>(text);
  const added = Object.entries(parameters)
    .filter(([name]) => body.tools || !TOOL_FIELDS.includes(name))
    .map(([name, value]) => {
      const own = Object.hasOwn(body, name) ? body[name] : undefined;
      const merges = isObject(own) && isObject(value);
      return [
        name,
        merges ? objectFrom([value, own].flatMap(Object.entries)) : (own ?? value),
      ] as const;
    });
  return JSON.stringify(objectFrom([...Object.entries(body), ...added]));
}
