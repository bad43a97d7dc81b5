import { secretsOf } from "../api/endpoint-address.ts";
import { BatonError, isBatonError } from "../api/errors.ts";
import { redact } from "../api/redaction.ts";
import { clipEnd } from "../api/text.ts";
import type { Endpoint } from "./chat.ts";

type FailureCode = "endpoint_unavailable" | "endpoint_rejected" | "context_overflow";

const CAUSE_CHARACTERS = 600;
const OVERFLOW =
  /maximum (context|prompt|model) length|context[ _](length|size|window)|exceed context limit|prompt is too long|input is too long|input token count|too many input tokens|model token limit|reduce the length|`inputs` tokens/i;
const OUT_OF_CREDIT = /insufficient_quota/;

/** One attempt's failure. Only `endpoint_unavailable` is tried again. */
export class Failure extends Error {
  readonly code: FailureCode;
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(code: FailureCode, cause: string, status?: number, retryAfterMs?: number) {
    super(cause);
    this.code = code;
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

export function httpFailure(
  { status, headers }: Pick<Response, "status" | "headers">,
  body: string,
  hint = hintFor(status),
): Failure {
  const cause = `HTTP ${status}: ${messageIn(body) || "no reason given"}${hint}`;
  return new Failure(classify(status, body), cause, status, retryAfterMs(headers, body));
}

/** An error that came after a status of 200. It may name a status of its own. */
export function streamFailure(
  data: string,
  status = Number(/"(?:code|status)": ?"?([45]\d\d)\b/.exec(data)?.[1] ?? 500),
): Failure {
  return new Failure(classify(status, data), `an error in its reply: ${messageIn(data)}`, status);
}

export function brokeOff(): Failure {
  return new Failure("endpoint_unavailable", "its stream ended before the reply did");
}

/** For whatever a request threw. `timeout` is the cause if Baton had given up waiting. */
export function failureOf(error: unknown, timeout: string | false): Failure {
  if (error instanceof Failure) return error;
  if (isBatonError(error)) return new Failure("endpoint_rejected", error.message);
  const { message, cause } = error as Error & { cause?: Error };
  const failed = `the connection failed (${cause?.message || message}); check that it runs at its base_url`;
  return new Failure("endpoint_unavailable", timeout || failed);
}

function classify(status: number, body: string): FailureCode {
  if (OUT_OF_CREDIT.test(body)) return "endpoint_rejected";
  // A rate limit also speaks of too many tokens, and shrinking the history would not help it.
  if (status === 429) return "endpoint_unavailable";
  if (status === 413 || OVERFLOW.test(body)) return "context_overflow";
  const passing = status === 408 || status === 409 || status >= 500;
  return passing ? "endpoint_unavailable" : "endpoint_rejected";
}

function hintFor(status: number): string {
  if (status === 401 || status === 403) return " (check its api_key and headers)";
  if (status === 410) return " (its model may be retired: name a current one)";
  return status === 404 || status === 405
    ? " (check its model, protocol, and base_url, which often ends in /v1)"
    : "";
}

function messageIn(body: string): string {
  try {
    const [parsed] = [JSON.parse(body)].flat();
    const error = parsed.error ?? parsed.errors?.[0] ?? parsed.choices?.[0]?.error ?? parsed;
    const message = error.message ?? error.detail ?? error;
    return typeof message === "string" ? message : JSON.stringify(message);
  } catch {
    return body.trim();
  }
}

function retryAfterMs(headers: Headers, body: string): number | undefined {
  const after = headers.get("retry-after") ?? "";
  const waits = [
    Number.parseFloat(headers.get("retry-after-ms") ?? ""),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
    // Google says it in the error's details, rounded down to a second.
    (Number(/"retryDelay": ?"([\d.]+)s"/.exec(body)?.[1]) + 1) * 1000,
  ];
  return waits.find(Number.isFinite);
}

const VERBS: Record<FailureCode, string> = {
  endpoint_unavailable: "is unavailable",
  endpoint_rejected: "refused the request",
  context_overflow: "cannot fit the conversation in its context",
};

/** What the caller is told. */
export function finalError(endpoint: Endpoint, failure: Failure, attempts: number): BatonError {
  const cause = redact(failure.message, secretsOf(endpoint));
  const tries = attempts > 1 ? ` after ${attempts} attempts` : "";
  const what = `Endpoint "${endpoint.name}" ${VERBS[failure.code]}${tries}`;
  return new BatonError(failure.code, `${what}: ${clipEnd(cause, CAUSE_CHARACTERS)}`);
}
