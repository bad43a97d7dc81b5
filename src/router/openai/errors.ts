import type { MiddlewareHandler } from "hono";
import type { ErrorBody } from "../../api/errors.ts";
import { type ChatError, SESSION_HEADER } from "../../api/openai.ts";
import type { AppEnv } from "../context.ts";

/** Client libraries repeat a request after any 5xx, 408, 409 or 429, and a run may have acted. */
export const RUN_FAILED = 424;

const TYPES = new Map([
  ["invalid_request", "invalid_request_error"],
  ["not_found", "invalid_request_error"],
  ["too_large", "invalid_request_error"],
  ["conflict", "invalid_request_error"],
  ["context_overflow", "invalid_request_error"],
  ["unauthorized", "authentication_error"],
  ["forbidden", "permission_error"],
  ["rate_limited", "rate_limit_error"],
  ["budget_exceeded", "insufficient_quota"],
]);

export function chatError({ code, message }: ErrorBody): ChatError {
  return { error: { code, message, type: TYPES.get(code) ?? "server_error", param: null } };
}

/** Puts every refusal in OpenAI's shape, those of the key check too, so it comes before that. */
export const openAiErrors: MiddlewareHandler<AppEnv> = async (context, next) => {
  await next();
  if (context.res.ok) return;
  const { error } = await context.res.json<{ error: ErrorBody }>();
  const mayHaveActed = context.res.status >= 500 && context.res.headers.has(SESSION_HEADER);
  const status = mayHaveActed ? RUN_FAILED : context.res.status;
  context.res = Response.json(chatError(error), { status });
  context.header("x-should-retry", String(error.code === "rate_limited" || status === 500));
};
