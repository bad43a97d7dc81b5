import * as z from "zod";
import { JsonObject } from "./json.ts";
import { HttpUrl, Name } from "./names.ts";
import { ServerHeaders } from "./servers.ts";

const SECRET_PARAMETER = /key|token|secret|password|auth|^sig|^code$/i;

/** An endpoint's URL is stored and shown as it is, so it may hold no secret. */
function holdsNoSecret(text: string): boolean {
  const url = URL.parse(text);
  if (!url) return true;
  const names = [...url.searchParams.keys()];
  return !url.username && !url.password && !names.some((name) => SECRET_PARAMETER.test(name));
}

const Price = z.number().min(0).max(1e9);

const Prices = z.strictObject({
  input: Price.describe("For the prompt."),
  output: Price.describe("For the reply, with its reasoning."),
  cached_input: Price.optional().describe(
    "For input read from the provider's cache. By default, `input`.",
  ),
  cache_write: Price.optional().describe(
    "For input written to that cache. By default, 1.25 times `input`.",
  ),
});

const MAX_FALLBACKS = 5;
const MAX_HEADERS = 32;
const TRANSPORT_HEADER = /^(host|connection|content-length|transfer-encoding)$/i;

export const EndpointHeaders = ServerHeaders.refine(
  (headers) => Object.keys(headers).length <= MAX_HEADERS,
  `give at most ${MAX_HEADERS} headers`,
).refine(
  (headers) => !Object.keys(headers).some((name) => TRANSPORT_HEADER.test(name)),
  "leave out Host, Connection, Content-Length and Transfer-Encoding, which Baton sets",
);

/** Each has its adapter in `src/models/protocols.ts`. */
const ProtocolName = z.enum(["openai", "anthropic", "google", "openai-responses"]);
export type ProtocolName = z.infer<typeof ProtocolName>;

/** Where a model is served, and how to talk to it. */
export const EndpointConfig = z
  .strictObject({
    base_url: HttpUrl.refine(
      holdsNoSecret,
      "take the credentials out, and give the key as api_key",
    ).describe("The root of the API, which often ends in `/v1`. A query is kept."),
    model: z.string().trim().min(1).max(256).describe("The endpoint's name for the model."),
    protocol: ProtocolName.optional().describe(
      "The API that it speaks. By default `openai`, which is Chat Completions.",
    ),
    api_key: z
      .string()
      .trim()
      .max(8192)
      .regex(/^[ -~]*$/, "use printable ASCII on one line")
      .optional()
      .describe(
        "Sent in the header that the protocol has for it. It is encrypted and never shown.",
      ),
    headers: EndpointHeaders.optional().describe(
      `Up to ${MAX_HEADERS} more headers for every request. Their values are encrypted and never shown.`,
    ),
    description: z.string().max(2000).optional().describe("What a conductor is told of the model."),
    context_tokens: z
      .int()
      .min(256)
      .default(32_768)
      .describe("The context window that the model is served with."),
    max_output_tokens: z
      .int()
      .min(1)
      .optional()
      .describe(
        "The cap on one reply, reasoning included. By default a quarter of the context, up to 4,096.",
      ),
    images: z
      .boolean()
      .optional()
      .describe(
        "Whether the model takes images. By default Baton sends them, and sends a note in their place if the endpoint refuses.",
      ),
    price: Prices.optional().describe("Dollars per million tokens. By default the model is free."),
    parameters: JsonObject.optional().describe(
      "More fields for every request's body, such as `temperature`, as the protocol spells them.",
    ),
    timeout_seconds: z
      .number()
      .positive()
      .max(900)
      .default(120)
      .describe("How long the endpoint may stay silent, before or during a reply."),
    fallback: z
      .array(Name)
      .max(MAX_FALLBACKS)
      .optional()
      .describe(`Up to ${MAX_FALLBACKS} endpoints to ask, in order, while this one is down.`),
    constrained_decoding: z
      .enum(["llama.cpp", "vllm"])
      .optional()
      .describe(
        "The dialect in which the endpoint takes a grammar for its reply, if it takes one.",
      ),
  })
  .refine(
    ({ protocol = "openai", constrained_decoding }) =>
      protocol === "openai" || !constrained_decoding,
    {
      error: 'leave this out: only the protocol "openai" takes a grammar',
      path: ["constrained_decoding"],
    },
  );
export type EndpointConfig = z.infer<typeof EndpointConfig>;
