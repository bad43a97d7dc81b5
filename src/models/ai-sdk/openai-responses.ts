import { createOpenAI } from "@ai-sdk/openai";
import { sdkProtocol } from "./protocol.ts";

/**
 * OpenAI's Responses API. It caches prompts without being asked. The journal holds the conversation,
 * so OpenAI is told not to store it, and then hands over the reasoning in encrypted form.
 */
export const openAiResponses = sdkProtocol({
  model: (settings, name) => createOpenAI(settings).responses(name),
  prepare: (call) => ({ ...call, providerOptions: { openai: { store: false } } }),
});
