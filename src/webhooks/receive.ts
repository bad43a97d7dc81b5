import { createHash } from "node:crypto";
import type { HookConfig, HookScheme } from "../api/hooks.ts";
import type { Json } from "../api/json.ts";
import { textOf } from "../api/text.ts";
import { formOf, readPayload } from "./payload.ts";
import { type Delivery, verify } from "./signatures.ts";
import { meets, render, sessionName, valueAt } from "./templates.ts";

export type Reception =
  | { kind: "run"; id: string; session: string; input: string }
  /** The sender is trying the URL, and wants this answer. */
  | { kind: "handshake"; reply: { challenge?: Json } }
  | { kind: "ignored" };

/** What stays the same when a delivery is sent again. */
const IDS: Record<HookScheme, (headers: Headers, payload: Json) => Json> = {
  standard: (headers) => headers.get("webhook-id"),
  github: (headers) => headers.get("x-github-delivery"),
  stripe: (_, payload) => valueAt(payload, "id"),
  slack: (_, payload) => valueAt(payload, "event_id") ?? valueAt(payload, "trigger_id"),
};

/** Decides what a delivery asks for, or throws if it is not the sender's. */
export function receive(
  hook: HookConfig & { name: string },
  delivery: Delivery,
  now: number,
): Reception {
  const { scheme } = hook;
  if (scheme === "slack" && checksCertificate(delivery)) return { kind: "handshake", reply: {} };
  verify(scheme, hook.secret, delivery, now);
  const { text, value } = readPayload(delivery);
  if (scheme === "slack" && valueAt(value, "type") === "url_verification") {
    return { kind: "handshake", reply: { challenge: valueAt(value, "challenge") } };
  }
  if (isNotice(scheme, delivery, value) || !meets(value, hook.when ?? {})) {
    return { kind: "ignored" };
  }

  const id = textOf(
    IDS[scheme](delivery.headers, value) || createHash("sha256").update(text).digest("hex"),
  );
  // Deliveries that lack the value would otherwise all share one conversation.
  const named = hook.session === undefined ? undefined : render(hook.session, value);
  const session = sessionName(named?.complete ? named.text : `${hook.name}:${id}`);
  const input = hook.input === undefined ? text : render(hook.input, value).text;
  return { kind: "run", id, session, input };
}

/** Slack does this to a slash command's URL with a short form, which it need not sign. */
function checksCertificate(delivery: Delivery): boolean {
  return delivery.body.length < 200 && formOf(delivery)?.get("ssl_check") === "1";
}

/** About the hook itself, so there is nothing for an agent to do. */
function isNotice(scheme: HookScheme, { headers }: Delivery, payload: Json): boolean {
  if (scheme === "github") return headers.get("x-github-event") === "ping";
  return scheme === "slack" && valueAt(payload, "type") === "app_rate_limited";
}
