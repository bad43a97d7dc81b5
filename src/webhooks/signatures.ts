import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import { BatonError } from "../api/errors.ts";
import type { HookScheme } from "../api/hooks.ts";

export const TOLERANCE_SECONDS = 300;

export interface WebhookRequest {
  headers: Headers;
  /** As it came: parsing and printing it again would change what was signed. */
  body: Uint8Array;
}

interface Signing {
  key: string | Uint8Array;
  /** What is signed before the body. */
  prefix: string;
  /** One match is enough, since a sender signs twice while it changes its secret. */
  signatures: string[];
  encoding: "base64" | "hex";
  timestamp?: string;
}

const SIGNINGS: Record<HookScheme, (header: (name: string) => string, secret: string) => Signing> =
  {
    standard: (header, secret) => ({
      signatures: valuesAfter("v1,", header("webhook-signature").split(" ")),
      key: Buffer.from(secret.replace(/^whsec_/, ""), "base64"),
      prefix: `${header("webhook-id")}.${header("webhook-timestamp")}.`,
      encoding: "base64",
      timestamp: header("webhook-timestamp"),
    }),

    github: (header, key) => ({
      signatures: valuesAfter("sha256=", [header("X-Hub-Signature-256")]),
      key,
      prefix: "",
      encoding: "hex",
    }),

    stripe: (header, key) => {
      const parts = header("Stripe-Signature").split(",");
      const [timestamp = ""] = valuesAfter("t=", parts);
      const signatures = valuesAfter("v1=", parts);
      return { signatures, key, prefix: `${timestamp}.`, encoding: "hex", timestamp };
    },

    slack: (header, key) => ({
      signatures: valuesAfter("v0=", [header("X-Slack-Signature")]),
      key,
      prefix: `v0:${header("X-Slack-Request-Timestamp")}:`,
      encoding: "hex",
      timestamp: header("X-Slack-Request-Timestamp"),
    }),
  };

/** Throws `unauthorized` unless the holder of the secret signed these bytes, and lately. */
export function verify(
  scheme: HookScheme,
  secret: string,
  delivery: WebhookRequest,
  now: number,
): void {
  const header = (name: string) =>
    delivery.headers.get(name) ||
    refuse(`The header ${name} is missing. Check that the sender signs by the scheme "${scheme}".`);
  const { key, prefix, signatures, encoding, timestamp } = SIGNINGS[scheme](header, secret);
  const expected = Buffer.from(
    createHmac("sha256", key).update(prefix).update(delivery.body).digest(encoding),
  );
  const matches = signatures
    .map((signature) => Buffer.from(signature))
    .some((given) => given.length === expected.length && timingSafeEqual(given, expected));
  if (!matches) {
    refuse("The signature does not match. Check that the hook and the sender have one secret.");
  }
  if (timestamp !== undefined && !isRecent(timestamp, now)) {
    refuse(
      `The timestamp is not within ${TOLERANCE_SECONDS} s of now. Sign each attempt anew, with the time in seconds.`,
    );
  }
}

function isRecent(timestamp: string, now: number): boolean {
  return Math.abs(Math.floor(now / 1000) - Number(timestamp)) <= TOLERANCE_SECONDS;
}

function valuesAfter(label: string, parts: string[]): string[] {
  return parts
    .map((part) => part.trim())
    .filter((part) => part.startsWith(label))
    .map((part) => part.slice(label.length));
}

function refuse(message: string): never {
  throw new BatonError("unauthorized", message);
}
