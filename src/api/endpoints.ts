import * as z from "zod";
import { JsonObject } from "./json.ts";
import { HttpUrl } from "./names.ts";

const SECRET_PARAMETER = /key|token|secret|password|auth|^sig|^code$/i;

/** An endpoint's URL is stored and shown as it is, so it may hold no secret. */
function holdsNoSecret(text: string): boolean {
  const url = URL.parse(text);
  if (!url) return true;
  const names = [...url.searchParams.keys()];
  return !url.username && !url.password && !names.some((name) => SECRET_PARAMETER.test(name));
}

const Price = z.number().min(0).max(1e9);

/** A Chat Completions endpoint. */
export const EndpointConfig = z.strictObject({
  base_url: HttpUrl.refine(holdsNoSecret, "take the credentials out, and give the key as api_key"),
  model: z.string().trim().min(1).max(256),
  api_key: z
    .string()
    .trim()
    .max(8192)
    .regex(/^[ -~]*$/, "use printable ASCII on one line")
    .optional(),
  description: z.string().max(2000).optional(),
  context_tokens: z.int().min(256).default(32_768),
  /** The cap on one reply. By default a quarter of the context, up to 4,096. */
  max_output_tokens: z.int().min(1).optional(),
  /** Dollars per million tokens. */
  price: z.strictObject({ input: Price, output: Price }).optional(),
  /** More fields for every request's body, such as `temperature`. */
  parameters: JsonObject.optional(),
  /** How long the endpoint may stay silent before an attempt is given up. */
  timeout_seconds: z.number().positive().max(900).default(120),
  /** The dialect in which the endpoint takes a grammar for its reply, if it takes one. */
  constrained_decoding: z.enum(["llama.cpp", "vllm"]).optional(),
});
export type EndpointConfig = z.infer<typeof EndpointConfig>;
