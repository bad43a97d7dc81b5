import { createAnthropic } from "@ai-sdk/anthropic";
import type { LanguageModelV4CallOptions } from "@ai-sdk/provider";
import * as z from "zod";
import { sdkProtocol } from "./protocol.ts";

const Count = z.int().min(0).catch(0);
const MessageStart = z.object({
  message: z.object({
    usage: z.object({
      input_tokens: Count,
      cache_read_input_tokens: Count,
      cache_creation_input_tokens: Count,
    }),
  }),
});

/** Anthropic's Messages API. */
export const anthropic = sdkProtocol({
  model: (settings, name) => createAnthropic(settings).messages(name),
  prepare: withCaching,
  earlyUsage,
});

/** The first event counts the prompt, so a reply that is ended early still has its cache's price. */
function earlyUsage(data: string) {
  if (!/"type":\s*"message_start"/.test(data)) return undefined;
  const usage = MessageStart.safeParse(JSON.parse(data)).data?.message.usage;
  if (!usage) return undefined;
  const { cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage;
  const input_tokens = usage.input_tokens + read + written;
  return { input_tokens, cached_input_tokens: read, cache_write_tokens: written };
}

/**
 * Anthropic caches a prompt only up to marks, and finds only what an earlier request marked. So
 * the marks are on the system prompt, on where the last request ended, and on the end of this one.
 * On a first turn the second mark falls in the worked examples, which other sessions share.
 */
function withCaching(call: LanguageModelV4CallOptions): LanguageModelV4CallOptions {
  const roles = call.prompt.map(({ role }) => role);
  const lastReply = roles.lastIndexOf("assistant");
  // Writing to the cache costs extra, and a lone question is seldom sent twice.
  const goesOn = lastReply >= 0 || call.tools !== undefined;
  const marks = [roles.lastIndexOf("system"), lastReply - 1, goesOn ? roles.length - 1 : -1];
  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  const prompt = call.prompt.map((one, at) =>
    marks.includes(at) ? { ...one, providerOptions } : one,
  );
  return { ...call, prompt };
}
