import type { IncomingHttpHeaders } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { serveOnLoopback } from "../support/loopback.ts";

/** A scripted reply, which each stand-in writes in its provider's wire format. */
export interface Turn {
  thought?: string;
  text?: string[];
  /** Names, with arguments as JSON text. */
  calls?: [string, string][];
  ending?: "stop" | "length" | "filtered";
  /** After the text, the stream stops, reports an overload, or stays open and silent. */
  fault?: "cut" | "error" | "hang";
  /** In place of a reply. */
  status?: number;
  body?: unknown;
}

export const SIGNATURE = "c2lnbmVkIGJ5IHRoZSBzdGFuZC1pbg==";
/** What every reply reports: of 1,000 input tokens, 600 are cached, and on Anthropic 300 written. */
export const TOKENS = { input: 1000, cached: 600, written: 300, output: 50 };

const named = (type: string, fields = {}) =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const halves = (json: string) => [json.slice(0, json.length / 2), json.slice(json.length / 2)];

/** Each gives the events up to the end of the text, and then the rest. */
function anthropic({ thought, text, calls = [], ending, fault }: Turn) {
  let index = 0;
  const block = (content_block: object, deltas: object[]) => [
    named("content_block_start", { index, content_block }),
    ...deltas.map((delta) => named("content_block_delta", { index, delta })),
    named("content_block_stop", { index: index++ }),
  ];
  const usage = {
    input_tokens: TOKENS.input - TOKENS.cached - TOKENS.written,
    cache_read_input_tokens: TOKENS.cached,
    cache_creation_input_tokens: TOKENS.written,
    output_tokens: 1,
  };
  const message = { id: "msg_1", type: "message", role: "assistant", content: [], usage };
  const start = [named("message_start", { message }), named("ping")];
  if (thought) {
    const deltas = [
      { type: "thinking_delta", thinking: thought },
      { type: "signature_delta", signature: SIGNATURE },
    ];
    start.push(...block({ type: "thinking", thinking: "" }, deltas));
  }
  if (text) {
    start.push(
      ...block(
        { type: "text", text: "" },
        text.map((text) => ({ type: "text_delta", text })),
      ),
    );
  }
  if (fault === "error") {
    return [
      start,
      [named("error", { error: { type: "overloaded_error", message: "Overloaded" } })],
    ];
  }
  const used = calls.flatMap(([name, json], at) =>
    block(
      { type: "tool_use", id: `toolu_${at}`, name, input: {} },
      halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ),
  );
  const usual = calls.length > 0 ? "tool_use" : "end_turn";
  const stop_reason = { length: "max_tokens", filtered: "refusal" }[ending] ?? usual;
  const end = { delta: { stop_reason }, usage: { output_tokens: TOKENS.output } };
  return [start, [...used, named("message_delta", end), named("message_stop")]];
}

function google({ thought, text = [], calls = [], ending, fault }: Turn) {
  const event = (chunk: object) => `data: ${JSON.stringify(chunk)}\r\n\r\n`;
  const candidate = (parts: object[], more = {}) => ({
    candidates: [{ content: { role: "model", parts }, index: 0, ...more }],
  });
  const parts = [
    ...(thought ? [{ text: thought, thought: true }] : []),
    ...text.map((text) => ({ text })),
  ];
  const start = parts.map((part) => event(candidate([part])));
  if (fault === "error") {
    return [start, [event({ error: { code: 503, message: "Overloaded", status: "UNAVAILABLE" } })]];
  }
  const called = calls.map(([name], at) => ({ functionCall: { name, args: `<${at}>` } }));
  const [first = { text: "" }, ...others] = called;
  const signed = { ...first, thoughtSignature: thought && SIGNATURE };
  const finishReason = { length: "MAX_TOKENS", filtered: "SAFETY" }[ending] ?? "STOP";
  const usageMetadata = {
    promptTokenCount: TOKENS.input,
    cachedContentTokenCount: TOKENS.cached,
    candidatesTokenCount: TOKENS.output - 20,
    thoughtsTokenCount: 20,
  };
  const last = event({ ...candidate([signed, ...others], { finishReason }), usageMetadata });
  return [start, [last.replace(/"<(\d+)>"/g, (_, at) => calls[at][1])]];
}

function responses({ thought, text, calls = [], ending, fault }: Turn) {
  let output_index = 0;
  const item = (item: { id: string }, whole: object, events: [string, object][]) => [
    named("response.output_item.added", { output_index, item }),
    ...events.map(([type, fields]) =>
      named(`response.${type}`, { item_id: item.id, output_index, ...fields }),
    ),
    named("response.output_item.done", {
      output_index: output_index++,
      item: { ...item, ...whole },
    }),
  ];
  const response = { id: "resp_1", created_at: 1, model: "scripted" };
  const start = [named("response.created", { response })];
  if (thought) {
    start.push(
      ...item({ type: "reasoning", id: "rs_1" }, { encrypted_content: SIGNATURE }, [
        ["reasoning_summary_part.added", { summary_index: 0 }],
        ["reasoning_summary_text.delta", { summary_index: 0, delta: thought }],
        ["reasoning_summary_part.done", { summary_index: 0 }],
      ]),
    );
  }
  if (text) {
    const deltas = text.map((delta) => ["output_text.delta", { content_index: 0, delta }]);
    start.push(...item({ type: "message", id: "msg_1", role: "assistant" }, {}, deltas));
  }
  if (fault === "error") {
    const error = { code: "server_error", message: "Overloaded" };
    return [
      start,
      [named("response.failed", { sequence_number: 9, response: { ...response, error } })],
    ];
  }
  const called = calls.flatMap(([name, json], at) =>
    item(
      { type: "function_call", id: `fc_${at}`, call_id: `call_${at}`, name, arguments: "" },
      { arguments: json, status: "completed" },
      halves(json).map((delta) => ["function_call_arguments.delta", { delta }]),
    ),
  );
  const reason = { length: "max_output_tokens", filtered: "content_filter" }[ending];
  const usage = {
    input_tokens: TOKENS.input,
    input_tokens_details: { cached_tokens: TOKENS.cached },
    output_tokens: TOKENS.output,
  };
  const end = { response: { ...response, usage, incomplete_details: reason ? { reason } : null } };
  return [start, [...called, named(reason ? "response.incomplete" : "response.completed", end)]];
}

const FORMATS = { anthropic, google, "openai-responses": responses };
export const PROTOCOLS = Object.keys(FORMATS);

/** For the length of one test, a stand-in for a provider's own API. The last turn repeats. */
export async function scriptedProvider(
  protocol: string,
  script: Turn[] | ((sent: string) => Turn),
) {
  // biome-ignore lint/suspicious/noExplicitAny: tests read whatever JSON was sent
  const requests: { url: string; headers: IncomingHttpHeaders; text: string; body: any }[] = [];
  const provider = {
    requests,
    hangUps: 0,
    endpoint: { protocol, base_url: "", model: "scripted" },
  };
  const { origin, close } = await serveOnLoopback(async (incoming, response) => {
    const sent = await text(incoming);
    const { url, headers } = incoming;
    const at = requests.push({ url, headers, text: sent, body: JSON.parse(sent) }) - 1;
    const turn = Array.isArray(script) ? (script[at] ?? script.at(-1)) : script(sent);
    if (turn.status) {
      response.writeHead(turn.status, {
        "content-type": "application/json",
        "retry-after-ms": "0",
      });
      return response.end(typeof turn.body === "string" ? turn.body : JSON.stringify(turn.body));
    }
    const [start, rest] = FORMATS[protocol](turn);
    response.writeHead(200, { "content-type": "text/event-stream" }).write(start.join(""));
    if (turn.fault === "hang") response.on("close", () => provider.hangUps++);
    else response.end(turn.fault === "cut" ? "" : rest.join(""));
  });
  onTestFinished(close);
  provider.endpoint.base_url = `${origin}/v1`;
  return provider;
}
