import { BatonError, isBatonError } from "../../api/errors.ts";
import { objectOf, rounded } from "../../api/exact-json.ts";
import { type JsonObject, tryParse } from "../../api/json.ts";
import { within } from "../../http/deadline.ts";
import { TooLarge } from "../../http/fault.ts";
import { readText } from "../../http/responses.ts";

const OAUTH_TIMEOUT_MS = 20_000;
export const OAUTH_REPLY_BYTES = 256 * 1024;

export interface OAuthReply {
  ok: boolean;
  status: number;
  /** Empty unless the reply is a JSON object. */
  body: JsonObject;
}

export function requestJson(
  send: typeof fetch,
  url: string,
  init: { method?: string; headers?: Record<string, string>; body?: string } = {},
): Promise<OAuthReply> {
  return inTime(url, async (signal) => {
    const headers = { accept: "application/json", ...init.headers };
    const response = await send(url, { ...init, headers, signal });
    const text = await readText(response, OAUTH_REPLY_BYTES);
    const body = objectOf(rounded(tryParse(text) ?? null));
    return { ok: response.ok, status: response.status, body };
  });
}

/** One request. Its errors name only the host, since the rest may be secret. */
export function inTime<Result>(
  url: string,
  request: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return within(OAUTH_TIMEOUT_MS, undefined, (signal) =>
    request(signal).catch((error) => {
      if (isBatonError(error)) throw error;
      const { host } = new URL(url);
      if (error instanceof TooLarge) {
        throw oauthFault(`${host} answered with more than ${OAUTH_REPLY_BYTES / 1024} KB`);
      }
      throw oauthFault(`${host} ${signal.aborted ? "did not answer in time" : "was not reached"}`);
    }),
  );
}

export function oauthFault(cause: string): BatonError {
  return new BatonError("server_unavailable", `OAuth failed: ${cause}.`);
}

/** An error's code alone. Its description is free text, which can quote a secret. */
export function errorCode(error: unknown): string {
  return typeof error === "string" && /^[a-z_]{1,60}$/.test(error) ? error : "no known reason";
}
