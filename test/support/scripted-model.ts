import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serveOnLoopback } from "./loopback.ts";

export interface ModelRequest {
  messages: { role: string; content: string; [field: string]: unknown }[];
  tools?: { function: { name: string; description: string; parameters: object } }[];
  [field: string]: unknown;
}

export interface ScriptedReply {
  content?: string;
  reasoning?: string;
  tool_calls?: { id?: string; name: string; arguments: string | object }[];
  /** Null ends the stream without one, as a cut connection does. */
  finish_reason?: string | null;
  /** Null reports none. By default a token is four characters. */
  usage?: { prompt_tokens: number; completion_tokens: number } | null;
  /** The probability of each token that the reply might have begun with. */
  candidates?: Record<string, number>;
  /** In place of `content`: pieces of text, or whole deltas. */
  chunks?: (string | object)[];
  /** Before the reply, and between its chunks. */
  delayMs?: number;
  /** Answers with this status, and `body` or an error that says `content`. */
  status?: number;
  body?: string | object;
  headers?: Record<string, string>;
}

/** A script that writes to `response` itself returns nothing. */
export type Script = (
  request: ModelRequest,
  index: number,
  response: ServerResponse,
) => string | ScriptedReply | undefined | Promise<string | ScriptedReply | undefined>;

/** A Chat Completions endpoint that says what its script says. A list's last reply repeats. */
export async function startScriptedModel(script: Script | (string | ScriptedReply)[], port = 0) {
  const play: Script = Array.isArray(script) ? (_, at) => script[at] ?? script.at(-1) : script;
  const requests: ModelRequest[] = [];
  const headers: IncomingHttpHeaders[] = [];
  const { origin, close } = await serveOnLoopback(async (incoming, response) => {
    try {
      const request = (await json(incoming)) as ModelRequest;
      headers.push(incoming.headers);
      const reply = await play(request, requests.push(request) - 1, response);
      if (reply === undefined) return;
      await answer(request, typeof reply === "string" ? { content: reply } : reply, response);
    } catch (error) {
      if (!response.headersSent) response.writeHead(400);
      response.end(JSON.stringify({ error: { message: `The script threw: ${error}` } }));
    }
  }, port);
  return {
    /** An endpoint's `base_url`. */
    url: `${origin}/v1`,
    requests,
    headers,
    close,
  };
}

const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

async function answer(request: ModelRequest, reply: ScriptedReply, response: ServerResponse) {
  if (reply.delayMs) await sleep(reply.delayMs);
  if (reply.status) {
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(asText(reply.body ?? { error: { message: reply.content ?? "scripted failure" } }));
    return;
  }
  response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
  const send = (data: string | object) => response.write(`data: ${asText(data)}\n\n`);
  for (const [at, delta] of deltasOf(reply).entries()) {
    if (at > 0 && reply.delayMs) await sleep(reply.delayMs);
    send({ choices: [{ index: 0, delta, logprobs: at === 0 ? logprobsOf(reply) : undefined }] });
  }
  const { finish_reason = reply.tool_calls ? "tool_calls" : "stop" } = reply;
  if (finish_reason !== null) {
    const tokens = (value: unknown) => Math.ceil(asText(value).length / 4);
    const said = reply.content ?? reply.chunks ?? reply.tool_calls ?? "";
    const { usage = { prompt_tokens: tokens(request.messages), completion_tokens: tokens(said) } } =
      reply;
    send({ choices: [{ index: 0, delta: {}, finish_reason }] });
    if (usage) send({ choices: [], usage });
    send("[DONE]");
  }
  response.end();
}

function logprobsOf({ candidates }: ScriptedReply): object | undefined {
  if (!candidates) return undefined;
  const top = Object.entries(candidates).map(([token, p]) => ({ token, logprob: Math.log(p) }));
  return { content: [{ ...top[0], top_logprobs: top }] };
}

function deltasOf({ content, reasoning, chunks, tool_calls = [] }: ScriptedReply): object[] {
  const pieces = chunks ?? (content === undefined ? [] : [content]);
  const calls = tool_calls.map(({ id, name, arguments: args }, index) => ({
    index,
    id: id ?? `call_${crypto.randomUUID().slice(0, 8)}`,
    type: "function",
    function: { name, arguments: asText(args) },
  }));
  return [
    ...(reasoning ? [{ reasoning }] : []),
    ...pieces.map((piece) => (typeof piece === "string" ? { content: piece } : piece)),
    ...calls.map((call) => ({ tool_calls: [call] })),
  ];
}
