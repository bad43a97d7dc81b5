import * as z from "zod";
import { EndpointHeaders } from "./endpoints.ts";
import { HttpUrl } from "./names.ts";

/** Where a tenant's spans are sent. */
export const TracingConfig = z.strictObject({
  url: HttpUrl.refine((url) => !URL.parse(url)?.username && !URL.parse(url)?.password, {
    error: "leave the name and password out of the URL, and give an Authorization header",
  }).describe("An OTLP/HTTP collector: its base URL, or the full one that ends in `/v1/traces`."),
  headers: EndpointHeaders.optional().describe(
    "Up to 32 headers for every request to it. Their values are encrypted and never shown.",
  ),
  content: z
    .boolean()
    .default(false)
    .describe("Also send prompts, replies, code, arguments, results and the texts of errors."),
});
export type TracingConfig = z.infer<typeof TracingConfig>;

export const Tracing = z.object({
  url: z.string().describe("With `***` for each part that may be a secret."),
  header_names: z.array(z.string()),
  content: z.boolean(),
  error: z.string().nullable().describe("Why the last export failed, until one succeeds."),
});
export type Tracing = z.infer<typeof Tracing>;

/** A place in a trace, as W3C Trace Context passes it on. */
export interface TraceContext {
  traceId: string;
  spanId: string;
  sampled: boolean;
  /** The `tracestate`. */
  state?: string;
}

const TRACEPARENT =
  /^([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-.*)?$/;
const TRACESTATE = /^[ -~]{1,512}$/;

/** Undefined if `traceparent` is missing or invalid: the receiver is then to begin a new trace. */
export function readTraceContext(traceparent: unknown, state?: unknown): TraceContext | undefined {
  if (typeof traceparent !== "string") return undefined;
  const [, version, traceId, spanId, flags, more] = TRACEPARENT.exec(traceparent.trim()) ?? [];
  // Only a later version may have more fields.
  if (!traceId || !spanId || version === "ff" || (version === "00" && more)) return undefined;
  const sampled = (Number(`0x${flags}`) & 1) === 1;
  const hasState = typeof state === "string" && TRACESTATE.test(state);
  return { traceId, spanId, sampled, ...(hasState && { state }) };
}
