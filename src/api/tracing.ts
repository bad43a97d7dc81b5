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
