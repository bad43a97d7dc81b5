import { addressOf } from "../api/endpoint-address.ts";
import { readPieces } from "../http/bodies.ts";
import { type Connection, EVENT_CHARACTERS, type Protocol, replyParser } from "./attempt.ts";
import type { ChatRequest, Endpoint } from "./chat.ts";
import { chunkOf, type MessageDelta } from "./chunk.ts";
import { type Draft, tooLarge } from "./draft.ts";
import { EchoCollector } from "./echo.ts";
import { brokeOff, streamFailure } from "./failures.ts";
import { correctDialect, knownDialect, requestBody } from "./request.ts";
import { ToolCallJoiner } from "./tool-calls.ts";

const CUT = new Set(["length", "max_tokens", "model_length", "MAX_TOKENS"]);
const BROKEN = new Set(["error", "abort", "insufficient_system_resource"]);

/**
 * OpenAI's Chat Completions. No library stands behind this one, because dozens of servers speak it
 * and each a little differently. A library expects one dialect, while this client:
 * - joins tool calls whose pieces have no index, no id or a late name, and keeps their digits;
 * - takes a plain reply for a stream, and null or a number where text should be;
 * - sends back the opaque fields that Gemini, OpenRouter, DeepSeek and Kimi each want;
 * - asks again in another dialect when a request is refused.
 * It is also on the path of every token of most runs, and needs no chain of streams.
 */
export function chatCompletions(endpoint: Endpoint): Protocol {
  const { url, headers } = addressOf(endpoint);
  const dialect = knownDialect(endpoint);
  return {
    adapt: (refusal) => correctDialect(dialect, refusal),
    async exchange(request, connection, draft) {
      const response = await connection.post(url, headers, requestBody(endpoint, request, dialect));
      await readReply(response, connection, draft, chunkReader(request, draft));
    },
  };
}

/** The content type is often wrong, so a body with no event in it is what makes a plain reply. */
async function readReply(
  response: Response,
  connection: Connection,
  draft: Draft,
  read: (data: string) => void,
): Promise<void> {
  let plain: string | undefined = "";
  const parser = replyParser(({ event, data }) => {
    plain = undefined;
    if (event === "error") throw streamFailure(data);
    if (data.trim() === "[DONE]") connection.done = true;
    else if (data && event !== "ping") read(data);
  });
  await readPieces(response, (text, stop) => {
    parser.feed(text);
    if (plain !== undefined) plain += text;
    if (plain && plain.length > EVENT_CHARACTERS) throw tooLarge();
    connection.heard();
    if (connection.done) return;
    draft.check(() => {
      stop();
      connection.close();
    });
  });
  if (plain) read(plain);
  else if (!draft.finished && !connection.done) throw brokeOff();
}

/** Gives a function that writes the JSON of one event, or of a whole reply, into the draft. */
function chunkReader(request: ChatRequest, draft: Draft): (data: string) => void {
  const calls = new ToolCallJoiner(draft.calls);
  const echo = new EchoCollector();
  draft.echo = (kept) => echo.finish(kept, Boolean(request.functions?.length));
  return (data) => {
    const { choices, usage, error } = chunkOf(data);
    const choice = choices?.find(({ index }) => !index);
    const reason = choice?.finish_reason ?? "";
    if (error || choice?.error || BROKEN.has(reason)) throw streamFailure(data);
    if (usage) {
      const [input, output] = [usage.prompt_tokens ?? 0, usage.completion_tokens ?? 0];
      draft.reported = {
        input_tokens: input,
        output_tokens: output,
        // Gemini counts its reasoning in the total alone, and charges for it as output.
        hidden_tokens: input && Math.max(0, (usage.total_tokens ?? 0) - input - output),
        cached_input_tokens: usage.prompt_tokens_details?.cached_tokens ?? 0,
        cache_write_tokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
      };
    }
    if (!choice) return;
    draft.begun = true;
    if (reason === "content_filter") draft.ending = "filtered";
    else if (reason) draft.ending = CUT.has(reason) ? "length" : "stop";
    const first = choice.logprobs?.content[0];
    if (first && request.topLogprobs) {
      draft.candidates ??= first.top_logprobs?.length ? first.top_logprobs : [first];
    }
    const delta = choice.delta ?? choice.message;
    if (!delta) return;
    addDelta(delta, draft, calls);
    echo.add(delta);
  };
}

function addDelta(delta: MessageDelta, draft: Draft, calls: ToolCallJoiner): void {
  const details = delta.reasoning_details?.map((one) => one.text ?? one.summary ?? "").join("");
  // Endpoints that use several spellings say the same thing in each.
  draft.addReasoning(delta.reasoning || delta.reasoning_content || delta.reasoning_text || details);
  for (const { text, thinking } of Array.isArray(delta.content) ? delta.content : []) {
    draft.addReasoning(
      Array.isArray(thinking) ? thinking.map((one) => one.text).join("") : thinking,
    );
    draft.addText(text);
  }
  draft.addText((typeof delta.content === "string" && delta.content) || delta.refusal);
  for (const call of delta.tool_calls ?? []) {
    const { arguments: piece } = call.function ?? {};
    const continues = typeof piece === "string" && !call.id && !call.function?.name;
    draft.grow((continues ? piece : JSON.stringify(call)).length);
    calls.add(call);
  }
  for (const { data, signature } of delta.reasoning_details ?? []) {
    draft.grow(`${data ?? signature ?? " "}`.length);
  }
}
