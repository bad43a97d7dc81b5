import type { PromptReply } from "../api/try-entry.ts";
import type { Effects } from "../runs/effects/effects.ts";
import { PROMPT_KEY } from "./keys.ts";

/** Sends an endpoint the run's input and nothing else. */
export async function answerPrompt(
  effects: Effects,
  endpoint: string,
): Promise<Omit<PromptReply, "usage">> {
  const { detail, event } = await effects.ask(PROMPT_KEY, {
    model: { endpoint },
    place: {},
    request: () => ({ messages: [{ role: "user", content: effects.input }] }),
    interpret: ({ text }) => ({ decision: text }),
  });
  return {
    text: detail,
    endpoint: (event?.type === "model.replied" && event.endpoint) || endpoint,
  };
}
