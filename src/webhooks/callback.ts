import { Webhook } from "standardwebhooks";
import type { CallbackConfig } from "../api/callbacks.ts";
import { BatonError, isBatonError } from "../api/errors.ts";

const TIMEOUT_MS = 20_000;

/**
 * Sends one Standard Webhooks delivery. It throws unless the answer is 2xx, and `forbidden` if
 * the receiver wants no more. The URL may hold a secret, so no message quotes it.
 */
export async function sendCallback(
  { url, secret }: CallbackConfig,
  id: string,
  body: string,
  send: typeof fetch,
): Promise<void> {
  const now = new Date();
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const response = await send(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
      "webhook-signature": new Webhook(secret).sign(id, now, body),
    },
    body,
    redirect: "manual",
    signal: timeout.signal,
  })
    .catch((error) => {
      if (isBatonError(error)) throw error;
      const cause = timeout.signal.aborted ? "did not answer in time" : "could not be reached";
      throw new BatonError("server_unavailable", `The receiver ${cause}.`);
    })
    .finally(() => clearTimeout(timer));
  await response.body?.cancel();
  if (response.ok) return;
  const code = response.status === 410 ? "forbidden" : "server_unavailable";
  throw new BatonError(code, `The receiver answered ${response.status}.`);
}
