import * as z from "zod";

/** Every error code. Those without an HTTP status only ever end a run. */
export const ERRORS = {
  invalid_request: { status: 400, cause: "The request is malformed. The message names the field." },
  unauthorized: { status: 401, cause: "The key or token is missing, wrong, revoked or expired." },
  forbidden: { status: 403, cause: "The key or token may not use that route." },
  not_found: { status: 404, cause: "There is no such thing, or it is another tenant's or user's." },
  conflict: {
    status: 409,
    cause: "It already exists, is in use or busy, or was already given another answer.",
  },
  not_replayable: {
    status: 409,
    cause: "A replay cannot give its candidate what the past run had. The message says why.",
  },
  too_large: { status: 413, cause: "It is over a size limit." },
  rate_limited: {
    status: 429,
    cause: "The tenant's or the user's rate limit is reached, or the session's queue is full.",
  },
  budget_exceeded: { status: 429, cause: "The tenant's or the user's budget is spent." },
  internal: {
    status: 500,
    cause: "A bug in Baton. The log has the cause, under the request's or run's id.",
  },
  server_unavailable: { status: 502, cause: "A tool server failed or could not be reached." },
  endpoint_unavailable: { status: 502, cause: "The model could not be reached." },
  endpoint_rejected: { status: 502, cause: "The model refused the request." },
  not_configured: {
    status: 503,
    cause:
      "A secret of the Worker is missing or has changed, or the Worker is older than its data.",
  },
  context_overflow: { cause: "The prompt does not fit the model, even after compaction." },
  max_turns: { cause: "The model gave no answer within `max_turns`." },
  stuck: {
    cause: "The model kept failing or repeating one step, or its replies were empty or cut off.",
  },
  run_limit_exceeded: { cause: "The run reached one of its `limits`." },
  too_many_attempts: { cause: "The run kept crashing at the same point." },
  wait_expired: { cause: "An external policy did not reply in time." },
  invalid_output: { cause: "No answer fitted the `output_schema`." },
  invalid_plan: { cause: "A conductor wrote no valid plan." },
  step_failed: { cause: "No worker could do a step that the answer needs." },
  max_depth: { cause: "Conductors were nested too deeply, and no worker was left." },
  setup_failed: { cause: "The run's `setup` gave an error, or no result." },
  not_recorded: { cause: "A replay came to a call or question that the past run did not make." },
  not_read_only: { cause: "A `read_only` run was about to call a tool that may change something." },
} as const;

export type ErrorCode = keyof typeof ERRORS;

export const ErrorBody = z.object({ code: z.string(), message: z.string() });
export type ErrorBody = z.infer<typeof ErrorBody>;

export const FieldError = z.object({
  path: z
    .array(z.union([z.string(), z.int()]))
    .describe(
      "The keys that lead to a field of the body, or a parameter's name. Empty for the whole body.",
    ),
  message: z.string().describe("What is wrong there, and the fix."),
});
export type FieldError = z.infer<typeof FieldError>;

/** The one error type. Its message is shown to callers, so it names the cause and the fix. */
export class BatonError extends Error {
  override readonly name = "BatonError";
  readonly code: ErrorCode;
  /** For `rate_limited`: how long until trying again can succeed. */
  readonly retryAfterSeconds: number | undefined;
  /** What the message says of each field, if the fault lies in fields of the request. */
  fields: FieldError[] | undefined;

  constructor(code: ErrorCode, message: string, retryAfterSeconds?: number) {
    super(message);
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  at(fields: FieldError[]): this {
    this.fields = fields;
    return this;
  }
}

/** Refuses a request for one of its fields. The message is "field: fault". */
export function invalidField(field: string | FieldError["path"], fault: string): BatonError {
  const path = [field].flat();
  const error = new BatonError("invalid_request", `${path.join(".")}: ${fault}`);
  return error.at([{ path, message: fault }]);
}

/** Use this, not `instanceof`: between objects an error keeps its fields but loses its class. */
export function isBatonError(error: unknown, code?: ErrorCode): error is BatonError {
  if (!(error instanceof Error) || error.name !== "BatonError") return false;
  return code === undefined || (error as BatonError).code === code;
}

/** The error as it is stored and shown. Any other than a `BatonError` is a bug, and is thrown on. */
export function errorBodyOf(error: unknown): { code: ErrorCode; message: string } {
  if (!isBatonError(error)) throw error;
  return { code: error.code, message: error.message };
}

export function httpStatus(error: BatonError) {
  const known = ERRORS[error.code];
  return "status" in known ? known.status : 500;
}
