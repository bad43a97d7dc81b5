import type {
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  SharedV4ProviderOptions as Signature,
} from "@ai-sdk/provider";
import { parseExact } from "../../api/exact-json.ts";
import { type AssistantMessage, type Message, sendableText } from "../chat.ts";

/** What a provider wants back with each part of its reply. It is stored, in the reply's `echo`. */
export interface Echo {
  reasoning?: { text: string; signature: Signature }[];
  text?: Signature;
  /** In the order of the calls. */
  calls?: (Signature | null)[];
}

/** A conversation as the AI SDK's providers take it. */
export function promptOf(
  messages: Message[],
  echoOf: (reply: AssistantMessage) => Echo,
): LanguageModelV4Prompt {
  const prompt: LanguageModelV4Prompt = [];
  const toolNames = new Map<string, string>();
  for (const message of messages) {
    const { filled: text } = sendableText(message);
    switch (message.role) {
      case "system":
        prompt.push({ role: "system", content: text });
        break;
      case "user": {
        const images = (message.images ?? []).map(({ type, base64 }) => ({
          type: "file" as const,
          mediaType: type,
          data: { type: "data" as const, data: base64 },
        }));
        prompt.push({ role: "user", content: [{ type: "text", text }, ...images] });
        break;
      }
      case "assistant":
        for (const { id, name } of message.tool_calls ?? []) toolNames.set(id, name);
        prompt.push(replyOf(message, echoOf(message)));
        break;
      case "tool": {
        // Gemini wants the results of one reply's calls in one message.
        const last = prompt.at(-1);
        const results = last?.role === "tool" ? last.content : [];
        if (results.length === 0) prompt.push({ role: "tool", content: results });
        results.push({
          type: "tool-result",
          toolCallId: plainId(message.tool_call_id),
          toolName: toolNames.get(message.tool_call_id) ?? "",
          output: { type: "text", value: text },
        });
      }
    }
  }
  return prompt;
}

function replyOf(message: AssistantMessage, echo: Echo): LanguageModelV4Message {
  const { blank, filled } = sendableText(message);
  const reasoning = (echo.reasoning ?? []).map(({ text, signature }) => ({
    type: "reasoning" as const,
    text,
    providerOptions: signature,
  }));
  const calls = (message.tool_calls ?? []).map((call, at) => ({
    type: "tool-call" as const,
    toolCallId: plainId(call.id),
    toolName: call.name,
    input: parseExact(call.arguments),
    providerOptions: echo.calls?.[at] ?? undefined,
  }));
  const text = { type: "text" as const, text: filled, providerOptions: echo.text };
  const said = blank && calls.length > 0 ? [] : [text];
  return { role: "assistant", content: [...reasoning, ...said, ...calls] };
}

/** A session may have begun with a model whose ids hold characters that Anthropic refuses. */
function plainId(id: string): string {
  return id.replace(/[^\w-]/g, "_");
}
