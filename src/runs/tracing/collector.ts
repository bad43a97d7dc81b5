import { isBatonError } from "../../api/errors.ts";
import type { TracingConfig } from "../../api/tracing.ts";
import { readBytes } from "../../http/bodies.ts";
import { within } from "../../http/deadline.ts";
import { rejectsSome, requestProtobuf } from "./otlp.ts";

const TIMEOUT_MS = 10_000;
const REPLY_BYTES = 4096;
/** By OTLP's rules no other status is tried again. */
const RETRYABLE = [429, 502, 503, 504];
const CHECK_URL = "Check the url: it must be that of OTLP over HTTP, often on port 4318.";
const HINTS: Record<number, string> = {
  401: "Check the headers.",
  403: "Check the headers.",
  404: CHECK_URL,
  405: CHECK_URL,
  413: "Let it take requests of 4 MB.",
};

/** What came of one request. */
export interface ExportResult {
  /** For the tenant to read, so it quotes neither the URL nor the collector. */
  error: string | null;
  /** Set if the same spans are to be sent again, after at least so long. */
  retryMs?: number;
  /** Whether the collector takes only protobuf. */
  protobuf: boolean;
}

/** Users give either the base of a collector or its whole path for traces. */
export function tracesUrl(address: string): string {
  const url = new URL(address);
  url.pathname = url.pathname.replace(/(\/v1(\/traces)?)?\/*$/, "/v1/traces");
  return url.href;
}

/** Posts spans as JSON, and as protobuf to a collector that refuses JSON. */
export async function postSpans(
  address: Pick<TracingConfig, "url" | "headers">,
  request: object,
  protobuf: boolean,
  send: typeof fetch,
): Promise<ExportResult> {
  const headers = new Headers(address.headers);
  headers.set("content-type", protobuf ? "application/x-protobuf" : "application/json");
  const body = protobuf ? requestProtobuf(request) : JSON.stringify(request);
  const result = await within(TIMEOUT_MS, undefined, async (signal) => {
    try {
      const init = { method: "POST", headers, body, redirect: "manual", signal } as const;
      return await resultOf(await send(tracesUrl(address.url), init));
    } catch (error) {
      if (isBatonError(error)) return { error: error.message };
      const cause = signal.aborted ? "did not answer in time" : "could not be reached";
      return { error: `The collector ${cause}.`, retryMs: 0 };
    }
  });
  if ("refusesType" in result && !protobuf) return postSpans(address, request, true, send);
  return { ...result, protobuf };
}

async function resultOf(response: Response) {
  const { status, headers } = response;
  // The status stands, whatever becomes of the body.
  const reply = await readBytes(response, REPLY_BYTES).catch(() => null);
  if (response.ok) {
    const isPartial = reply && rejectsSome(reply.bytes);
    return { error: isPartial ? "The collector rejected some spans. Its log may say why." : null };
  }
  const hint = status < 400 ? "Give the URL that it redirects to." : HINTS[status];
  const error = `The collector answered ${status}. ${hint ?? ""}`.trim();
  if (status === 415) return { error, refusesType: true };
  if (!RETRYABLE.includes(status)) return { error };
  const after = headers.get("retry-after") ?? "";
  return { error, retryMs: Number(after) * 1000 || Date.parse(after) - Date.now() || 0 };
}
