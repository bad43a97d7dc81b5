import * as z from "zod";

/** Every error code, with the HTTP status that it has when it ends a request. */
const STATUS = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  rate_limited: 429,
  budget_exceeded: 429,
  internal: 500,
  not_configured: 503,
  server_unavailable: 502,
  endpoint_unavailable: 502,
  endpoint_rejected: 502,
  // The rest only ever end a run.
  context_overflow: 500,
  max_turns: 500,
  stuck: 500,
  run_limit_exceeded: 500,
  too_many_attempts: 500,
  wait_expired: 500,
  invalid_plan: 500,
  step_failed: 500,
  max_depth: 500,
  setup_failed: 500,
  not_read_only: 500,
} as const;

export type ErrorCode = keyof typeof STATUS;

export const ErrorBody = z.object({ code: z.string(), message: z.string() });
export type ErrorBody = z.infer<typeof ErrorBody>;

/** The one error type. Its message is shown to callers, so it names the cause and the fix. */
export class BatonError extends Error {
  override readonly name = "BatonError";
  readonly code: ErrorCode;
  /** For `rate_limited`: how long until trying again can succeed. */
  readonly retryAfterSeconds: number | undefined;

  constructor(code: ErrorCode, message: string, retryAfterSeconds?: number) {
    super(message);
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** Use this, not `instanceof`: between objects an error keeps its fields but loses its class. */
export function isBatonError(error: unknown, code?: ErrorCode): error is BatonError {
  if (!(error instanceof Error) || error.name !== "BatonError") return false;
  return code === undefined || (error as BatonError).code === code;
}

export function httpStatus(error: BatonError): (typeof STATUS)[ErrorCode] {
  return STATUS[error.code];
}
