import { text } from "node:stream/consumers";
import { serveOnLoopback } from "../../support/loopback.ts";

export const BOT_TOKEN = "xoxb-a-token-for-the-tests";

/** The limits that Slack's reference gives for messages, text objects and buttons. */
function isValid(blocks): boolean {
  const fits = (text, most) => text.length >= 1 && text.length <= most;
  const elementFits = (each) =>
    each.type === "button"
      ? fits(each.text.text, 75) && fits(each.value, 2000)
      : fits(each.text, 3000);
  return (
    blocks.length <= 50 &&
    blocks.every(
      ({ block_id = "made up", text, elements = [text] }) =>
        fits(block_id, 255) && elements.every(elementFits),
    )
  );
}

/**
 * Slack's Web API, as far as a bot uses it. `intercept(method)` may delay a call, and return
 * `{status, headers, error}` to refuse it, or `{after}`, which runs once it has taken effect.
 */
export async function startSlack(intercept: (method: string) => unknown = () => {}) {
  const messages = [];
  const notices = [];
  const calls = [];
  const methods = {
    "chat.postMessage"({ blocks, ...fields }) {
      if (!isValid(JSON.parse(blocks))) return { error: "invalid_blocks" };
      const ts = `${2_000_000_000 + messages.length}.000100`;
      messages.push({ ...fields, ts, bot_id: "B1", blocks: JSON.parse(blocks) });
      return { ts };
    },
    "chat.postEphemeral": (fields) => void notices.push(fields),
    "chat.update"({ ts, text, blocks }) {
      if (!isValid(JSON.parse(blocks))) return { error: "invalid_blocks" };
      Object.assign(
        messages.find((message) => message.ts === ts),
        { text, blocks: JSON.parse(blocks) },
      );
    },
    /** One to a page: fewer than `limit` may come. */
    "conversations.replies"({ channel, ts, oldest = "0", cursor = "0" }) {
      const replies = messages.filter(
        (each) => each.channel === channel && each.thread_ts === ts && +each.ts > +oldest,
      );
      const next_cursor = +cursor + 1 < replies.length ? String(+cursor + 1) : "";
      return { messages: replies.slice(+cursor, +cursor + 1), response_metadata: { next_cursor } };
    },
  };
  const { origin, close } = await serveOnLoopback(async (request, response) => {
    const method = request.url.replace("/api/", "");
    const fields = Object.fromEntries(new URLSearchParams(await text(request)));
    calls.push({ method, at: Date.now() });
    const { status = 200, headers, error, after } = (await intercept(method)) ?? {};
    const isAuthed = request.headers.authorization === `Bearer ${BOT_TOKEN}`;
    const refusal = error ?? (isAuthed ? undefined : "invalid_auth");
    const result = refusal ? { error: refusal } : methods[method](fields);
    const reply = (await after?.()) ?? result;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify({ ok: !reply?.error, ...reply }));
  });
  return { url: `${origin}/api`, messages, notices, calls, close };
}
