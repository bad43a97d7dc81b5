import * as z from "zod";
import type { HookConfig } from "../../api/hooks.ts";
import type { Json } from "../../api/json.ts";
import { meets, render, sessionName } from "../templates.ts";

/** Who did something, and in which thread. */
export interface PersonInThread {
  channel: string;
  thread: string;
  /** A Slack member id. */
  person: string;
}

export interface SlackMessage extends PersonInThread {
  kind: "slack_message";
  session: string;
  /** The same for each of Slack's retries, and for a mention that also arrives as a message. */
  ts: string;
  text: string;
  /** Absent if it asks for no run. It may still answer a question. */
  input?: string;
  /** The end user. Only a direct message has one: others can read and steer any other thread. */
  user?: string;
}

export interface SlackClick extends PersonInThread {
  kind: "slack_click";
  session: string;
  run: string;
  wait: string;
  approve: boolean;
  /** The message that has the buttons. */
  message: { ts: string; blocks: { type: string }[] };
}

export const ACTIONS = { approve: "baton_approve", deny: "baton_deny" } as const;

const Id = z.string().regex(/^[A-Z0-9]{1,40}$/);
const Ts = z.string().regex(/^\d{1,20}\.\d{1,20}$/);

/** What a person said. Edits, joins and the words of bots, the app's own too, do not fit it. */
const Speech = z.object({
  team_id: Id,
  is_ext_shared_channel: z.boolean().nullish(),
  authorizations: z
    .array(z.object({ user_id: Id, team_id: Id.nullish(), is_bot: z.boolean() }))
    .default([]),
  event: z.object({
    type: z.enum(["app_mention", "message"]),
    subtype: z.enum(["file_share", "me_message", "thread_broadcast"]).nullish(),
    bot_id: z.null().optional(),
    user: Id.refine((id) => id !== "USLACKBOT"),
    user_team: z.string().nullish(),
    team: z.string().nullish(),
    channel: Id,
    channel_type: z.string().nullish(),
    ts: Ts,
    thread_ts: Ts.nullish(),
    text: z.string().regex(/\S/),
  }),
});

const Click = z.object({
  type: z.literal("block_actions"),
  user: z.object({ id: Id }),
  channel: z.object({ id: Id }),
  message: z.object({
    ts: Ts,
    thread_ts: Ts,
    blocks: z.array(z.looseObject({ type: z.string() })),
  }),
  actions: z.tuple([z.object({ action_id: z.enum(ACTIONS), value: z.string() })]),
});

type NamedHook = HookConfig & { name: string };

/** What a delivery to a Slack bot asks for, if anything. */
export function readSlackEvent(hook: NamedHook, payload: Json): SlackMessage | SlackClick | null {
  return readClick(hook, payload) ?? readMessage(hook, payload);
}

function readMessage(hook: NamedHook, payload: Json): SlackMessage | null {
  const speech = Speech.safeParse(payload).data;
  if (!speech) return null;
  const { event, authorizations } = speech;
  const { user: person, channel, ts } = event;
  const bot = authorizations.find(({ is_bot }) => is_bot)?.user_id;
  const team = authorizations[0]?.team_id ?? speech.team_id;
  const isOutsider = speech.is_ext_shared_channel && (event.user_team ?? event.team) !== team;
  if (person === bot || isOutsider) return null;

  const isDirect = event.channel_type ? event.channel_type === "im" : channel.startsWith("D");
  // An app with a member's scopes also hears what that member writes to other people.
  if (isDirect && !bot && authorizations.length > 0) return null;
  const mention = `<@${bot}>`;
  const text = plainText(event.text.replaceAll(mention, "").trim() || event.text);
  const isAddressed = isDirect || event.type === "app_mention" || event.text.includes(mention);
  let input: string | undefined;
  if (isAddressed && meets(payload, hook.when ?? {})) {
    input = hook.input === undefined ? text : render(hook.input, payload).text;
    if (!/\S/.test(input)) input = undefined;
  }
  if (input === undefined && !event.thread_ts) return null;
  const user = isDirect ? `slack:${team}:${person}` : undefined;
  const place = placeOf(hook, { channel, thread: event.thread_ts ?? ts, person });
  return { kind: "slack_message", ...place, ts, text, input, user };
}

function readClick(hook: NamedHook, payload: Json): SlackClick | null {
  const click = Click.safeParse(payload).data;
  if (!click) return null;
  const { user, channel, message, actions } = click;
  const [run = "", wait = ""] = actions[0].value.split(" ");
  const approve = actions[0].action_id === ACTIONS.approve;
  // The session follows from the thread, so no button reaches a run outside its own.
  const place = placeOf(hook, { channel: channel.id, thread: message.thread_ts, person: user.id });
  return { kind: "slack_click", ...place, run, wait, approve, message };
}

function placeOf({ name }: NamedHook, place: PersonInThread): PersonInThread & { session: string } {
  return { ...place, session: sessionName(`${name}:${place.channel}:${place.thread}`) };
}

/** Undoes Slack's markup, in which an address that was typed as a@b.co is `<mailto:a@b.co|a@b.co>`. */
function plainText(text: string): string {
  return text
    .replace(/<([^<>|]*)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) => {
      if (!label) return target.replace(/^!/, "@");
      if (/^[#@!]/.test(target)) return target.startsWith("#") ? `#${label}` : label;
      return target.endsWith(label) ? label : `${label} (${target})`;
    })
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}
