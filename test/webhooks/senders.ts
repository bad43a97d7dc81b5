import { createHmac } from "node:crypto";
import { sign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";

export const SECRET = `whsec_${Buffer.from("a secret for the tests").toString("base64")}`;

/**
 * The headers that each sender puts on a body, by its own library. Slack's libraries only verify,
 * so its signer is checked against the example in its manual.
 */
const SIGNERS = {
  standard: (body, { id, secret, seconds }) => ({
    "webhook-id": id,
    "webhook-timestamp": String(seconds),
    "webhook-signature": new Webhook(secret).sign(id, new Date(seconds * 1000), body),
  }),
  github: async (body, { id, secret }) => ({
    "x-github-delivery": id,
    "x-hub-signature-256": await sign(secret, body),
  }),
  stripe: (payload, { secret, seconds: timestamp }) => ({
    "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp }),
  }),
  slack: (body, { secret, seconds }) => ({
    "x-slack-request-timestamp": String(seconds),
    "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${seconds}:${body}`).digest("hex")}`,
  }),
};

export const SCHEMES = Object.keys(SIGNERS);

export async function signed(scheme, body, options = {}) {
  const defaults = { id: "one", secret: SECRET, seconds: Math.floor(Date.now() / 1000) };
  const signature = await SIGNERS[scheme](body, { ...defaults, ...options });
  return {
    body,
    headers: { "content-type": "application/json", ...signature, ...options.headers },
  };
}

export const deliveryOf = ({ body, headers }) => ({
  headers: new Headers(headers),
  body: Buffer.from(body),
});
