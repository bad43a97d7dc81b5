import { createAnthropic } from "@ai-sdk/anthropic";
import type { LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { sdkProtocol } from "./protocol.ts";

/** Anthropic's Messages API. */
export const anthropic = sdkProtocol({
  model: (settings, name) => createAnthropic(settings).messages(name),
  prepare: withCaching,
});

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
