import { createHash } from "node:crypto";
import type { HookConfig, HookScheme } from "../api/hooks.ts";
import type { Json } from "../api/json.ts";
import { textOf } from "../api/text.ts";
import type { HookPreview } from "../api/try-entry.ts";
import { formOf, type Payload, readPayload } from "./payload.ts";
import { verify, type WebhookRequest } from "./signatures.ts";
import { readSlackEvent, type SlackClick, type SlackMessage } from "./slack/events.ts";
import { meets, render, sessionName, valueAt } from "./templates.ts";

export type Reception =
  | { kind: "run"; id: string; session: string; input: string }
  | SlackMessage
  | SlackClick
  /** The sender is trying the URL, and wants this answer. */
  | { kind: "handshake"; reply: { challenge: Json } }
  | { kind: "ignored" };

/** What stays the same when a delivery is sent again. */
const IDS: Record<HookScheme, (headers: Headers, payload: Json) => Json> = {
  standard: (headers) => headers.get("webhook-id"),
  github: (headers) => headers.get("x-github-delivery"),
  stripe: (_, payload) => valueAt(payload, "id"),
  slack: (_, payload) => valueAt(payload, "event_id") ?? valueAt(payload, "trigger_id"),
};

/** The subtypes of a Slack message in which someone says something. The rest are edits, joins and such. */
const SLACK_SPEECH = new Set<Json>([
  null,
  "bot_message",
  "file_share",
  "me_message",
  "thread_broadcast",
]);
/** Whoever reads one of these can pass for Slack, or post as the app. */
const SLACK_SECRETS = new Set(["token", "response_url", "response_urls", "bot_access_token"]);

/** Decides what a delivery asks for, or throws if it is not the sender's. */
export function receive(
  hook: HookConfig & { name: string },
  delivery: WebhookRequest,
  now: number,
): Reception {
  const { scheme } = hook;
  if (scheme === "slack" && checksCertificate(delivery)) return { kind: "ignored" };
  verify(scheme, hook.secret, delivery, now);
  return interpret(hook, delivery);
}

/** What a delivery would start if it were signed. */
export function previewDelivery(
  hook: HookConfig & { name: string },
  delivery: WebhookRequest,
): HookPreview {
  const reception = interpret(hook, delivery);
  const { value } = readPayload(delivery);
  const { session, input } = reception as { session?: string; input?: string };
  const unmet = Object.entries(hook.when ?? {}).filter(
    (one) => !meets(value, Object.fromEntries([one])),
  );
  return {
    run: session !== undefined && input !== undefined ? { session, input } : null,
    unmet: unmet.map(([path]) => path),
  };
}

function interpret(hook: HookConfig & { name: string }, delivery: WebhookRequest): Reception {
  const { scheme } = hook;
  const { text, value } = readPayload(delivery);
  if (scheme === "slack" && valueAt(value, "type") === "url_verification") {
    return { kind: "handshake", reply: { challenge: valueAt(value, "challenge") } };
  }
  if (hook.slack) return readSlackEvent(hook, value) ?? { kind: "ignored" };
  if (isNotice(hook, delivery, value) || !meets(value, hook.when ?? {})) return { kind: "ignored" };
  const input = inputOf(hook, { text, value });
  if (!/\S/.test(input)) return { kind: "ignored" };

  const id = textOf(
    IDS[scheme](delivery.headers, value) || createHash("sha256").update(text).digest("hex"),
  );
  // Deliveries that lack the value would otherwise all share one conversation.
  const named = hook.session === undefined ? undefined : render(hook.session, value);
  const session = sessionName(named?.complete ? named.text : `${hook.name}:${id}`);
  return { kind: "run", id, session, input };
}

function inputOf({ scheme, input }: HookConfig, { text, value }: Payload): string {
  if (input !== undefined) return render(input, value).text;
  if (scheme !== "slack") return text;
  let secrets = 0;
  const without = JSON.stringify(value, (name, part) => {
    if (!SLACK_SECRETS.has(name)) return part;
    secrets++;
    return undefined;
  });
  return secrets > 0 ? without : text;
}

/** Slack does this to a slash command's URL with a short form, which it need not sign. */
function checksCertificate(delivery: WebhookRequest): boolean {
  return delivery.body.length < 200 && formOf(delivery)?.get("ssl_check") === "1";
}

/** About the hook or the channel itself, so there is nothing for an agent to do. */
function isNotice(
  { scheme, when = {} }: HookConfig,
  { headers }: WebhookRequest,
  payload: Json,
): boolean {
  if (scheme === "github") return headers.get("x-github-event") === "ping";
  if (scheme !== "slack") return false;
  if (valueAt(payload, "type") === "app_rate_limited") return true;
  if (valueAt(payload, "event.type") !== "message" || "event.subtype" in when) return false;
  return !SLACK_SPEECH.has(valueAt(payload, "event.subtype"));
}
