import * as z from "zod";
import { BatonError, isBatonError } from "../../api/errors.ts";
import { readStart } from "../../http/bodies.ts";
import { within } from "../../http/deadline.ts";
import type { PersonInThread } from "./events.ts";
import type { Post } from "./posts.ts";

// Why not @slack/web-api: it retries a post whose outcome is unknown, and waits out a rate limit
// in memory. Here the outbox does both, across crashes.

export interface SlackBot {
  bot_token: string;
  api_url?: string;
}

const API_URL = "https://slack.com/api";
const TIMEOUT_MS = 20_000;
const REPLY_BYTES = 8 * 1024 * 1024;
const PAGES_SEARCHED = 10;
const PAUSE_SECONDS = { unstated: 30, most: 3600 };
const RATE_LIMITED = ["ratelimited", "rate_limited"];
/** Slack's own faults, after which a call may or may not have taken effect. */
const PASSING = ["internal_error", "fatal_error", "service_unavailable", "request_timeout"];

const Reply = z.object({
  ok: z.boolean(),
  error: z.string().optional(),
  messages: z
    .array(
      z.object({
        bot_id: z.string().nullish(),
        blocks: z.array(z.object({ block_id: z.string().optional() })).nullish(),
      }),
    )
    .optional(),
  response_metadata: z.object({ next_cursor: z.string().optional() }).optional(),
});

/** No mention is made of a name, and Slack fetches no address that a model wrote. */
const LITERAL = { parse: "none", link_names: false, unfurl_links: false, unfurl_media: false };

/** Each method throws `rate_limited`, `server_unavailable`, or `forbidden` if no retry can help. */
export class SlackApi {
  readonly #bot: SlackBot;
  readonly #fetch: typeof fetch;

  constructor(bot: SlackBot, send: typeof fetch) {
    this.#bot = bot;
    this.#fetch = send;
  }

  /** Slack has no idempotency key, so the first block's id marks the post, for `hasPosted`. */
  async post(
    { channel, thread }: PersonInThread,
    mark: string,
    { text, blocks }: Post,
  ): Promise<void> {
    const [first, ...rest] = blocks;
    const marked = [{ ...first, block_id: mark }, ...rest];
    const message = { channel, thread_ts: thread, text, blocks: marked };
    await this.#call("chat.postMessage", { ...message, ...LITERAL });
  }

  /** False also if the app may not read the thread: a second answer is better than none. */
  async hasPosted(
    { channel, thread }: PersonInThread,
    mark: string,
    after: string,
  ): Promise<boolean> {
    const query = { channel, ts: thread, oldest: after, limit: 200 };
    let cursor: string | undefined;
    for (let page = 0; page < PAGES_SEARCHED; page++) {
      const reply = await this.#call("conversations.replies", { ...query, cursor }).catch(
        (error) => {
          if (!isBatonError(error, "forbidden")) throw error;
        },
      );
      const marks = reply?.messages?.map(({ bot_id, blocks }) => bot_id && blocks?.[0]?.block_id);
      if (marks?.includes(mark)) return true;
      cursor = reply?.response_metadata?.next_cursor;
      if (!cursor) break;
    }
    return false;
  }

  /** Only that person sees it. */
  async tell(
    { channel, person }: PersonInThread,
    thread: string | undefined,
    text: string,
  ): Promise<void> {
    await this.#call("chat.postEphemeral", { channel, user: person, thread_ts: thread, text });
  }

  async replace({ channel }: PersonInThread, ts: string, post: Post): Promise<void> {
    await this.#call("chat.update", { channel, ts, ...post, parse: "none", link_names: false });
  }

  /** A form, since not every method takes JSON. */
  async #call(method: string, fields: Record<string, unknown>): Promise<z.infer<typeof Reply>> {
    const { bot_token, api_url = API_URL } = this.#bot;
    const form = new URLSearchParams();
    for (const [name, value] of Object.entries(fields)) {
      if (value === undefined) continue;
      form.set(name, typeof value === "string" ? value : JSON.stringify(value));
    }
    const headers = {
      authorization: `Bearer ${bot_token}`,
      "content-type": "application/x-www-form-urlencoded",
    };
    const url = `${api_url.replace(/\/$/, "")}/${method}`;
    const send = this.#fetch;
    const { response, text } = await within(TIMEOUT_MS, undefined, async (signal) => {
      const request = { method: "POST", headers, body: String(form), signal };
      const response = await send(url, { ...request, redirect: "manual" });
      return { response, ...(await readStart(response, REPLY_BYTES)) };
    }).catch(() => {
      throw new BatonError("server_unavailable", `Slack did not answer ${method}.`);
    });

    const reply = Reply.safeParse(jsonIn(text)).data;
    if (reply?.ok) return reply;
    // Only a code is quoted, so that nothing of the request comes back in an error.
    const code = /^[a-z_]{1,64}$/.exec(reply?.error ?? "")?.[0];
    const message = `Slack answered ${method} with ${code ?? `status ${response.status}`}.`;
    if (response.status === 429 || RATE_LIMITED.includes(code ?? "")) {
      const stated = Number(response.headers.get("retry-after"));
      const seconds = stated > 0 ? Math.min(stated, PAUSE_SECONDS.most) : PAUSE_SECONDS.unstated;
      throw new BatonError("rate_limited", message, seconds);
    }
    const lasts = code !== undefined && !PASSING.includes(code) && response.status < 500;
    throw new BatonError(lasts ? "forbidden" : "server_unavailable", message);
  }
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
