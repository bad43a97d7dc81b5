import { Webhook } from "standardwebhooks";
import type { CallbackConfig } from "../api/callbacks.ts";
import { BatonError, isBatonError } from "../api/errors.ts";
import { within } from "../http/deadline.ts";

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
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(secret).sign(id, now, body),
  };
  const response = await within(TIMEOUT_MS, undefined, (signal) =>
    send(url, { method: "POST", headers, body, redirect: "manual", signal }).catch((error) => {
      if (isBatonError(error)) throw error;
      const cause = signal.aborted ? "did not answer in time" : "could not be reached";
      throw new BatonError("server_unavailable", `The receiver ${cause}.`);
    }),
  );
  await response.body?.cancel();
  if (response.ok) return;
  const code = response.status === 410 ? "forbidden" : "server_unavailable";
  throw new BatonError(code, `The receiver answered ${response.status}.`);
}
