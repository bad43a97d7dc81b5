import type { FieldError } from "../src/api/errors.ts";

/** Every way in which a call can fail, but for its `signal`. A run that fails is not an error. */
export class BatonError extends Error {
  override readonly name = "BatonError";
  /** The API's code, `unreachable` when no reply came, or `bad_reply` when it was not Baton's. */
  readonly code: string;
  /** The HTTP status, or 0 when there was no reply. */
  readonly status: number;
  /** What to look for in the Worker's logs. */
  readonly requestId: string | undefined;
  readonly retryAfterSeconds: number | undefined;
  /** What `message` says of each field of the request. Empty if it is about none. */
  readonly fields: FieldError[];

  constructor(
    code: string,
    message: string,
    from: { response?: Response; cause?: unknown; fields?: FieldError[] } = {},
  ) {
    super(message, from.cause === undefined ? {} : { cause: from.cause });
    this.code = code;
    this.fields = from.fields ?? [];
    this.status = from.response?.status ?? 0;
    this.requestId = from.response?.headers.get("x-request-id") ?? undefined;
    this.retryAfterSeconds = Number(from.response?.headers.get("retry-after")) || undefined;
  }
}

/** The error that a reply with a status of 400 or more stands for. */
export async function refusalOf(response: Response): Promise<BatonError> {
  const body = await response.json().catch(() => null);
  const { code, message, fields } =
    (body as { error?: Record<string, unknown> } | null)?.error ?? {};
  if (typeof code !== "string" || typeof message !== "string") return badReply(response);
  return new BatonError(code, message, { response, fields: Array.isArray(fields) ? fields : [] });
}

export function badReply(response: Response): BatonError {
  const message = `The reply (status ${response.status}) is not one of Baton's. Check the URL, and any proxy in between.`;
  return new BatonError("bad_reply", message, { response });
}

/** Whether the same call may well succeed in a moment. */
export function isPassing(error: unknown): boolean {
  if (!(error instanceof BatonError)) return false;
  if (error.code === "bad_reply") return error.status >= 500;
  return error.code === "unreachable" || error.code === "internal";
}
