import type { ToolAgent } from "../../api/agents.ts";

type Calling = ToolAgent["calling"];

const HOW_TO_CALL: Record<Calling, string> = {
  code: "Write the call as Python, in a ```python block.",
  json: "Make the call as a tool call, with one JSON object as its arguments.",
};
const HOW_TO_SHOW = "To only show a call, put it in a ```text block.";

/**
 * What the model is told of a reply that could not be acted on to its end. A prompt version names
 * its set, so these are never edited.
 */
export const REPLY_WORDS = {
  unreadable: (calling: Calling, reason: string) =>
    `Your tool call could not be read, so nothing was run: ${reason}\n${HOW_TO_CALL[calling]} ${HOW_TO_SHOW}`,
  unknown: (mistake: string) => `Nothing was run. ${mistake}`,
  unclear: (calling: Calling) =>
    `Your reply has a tool call among its text, so nothing was run. Do you mean to make it? ${HOW_TO_CALL[calling]} ${HOW_TO_SHOW}`,
  looped:
    "Your reply kept repeating itself, so it was stopped and nothing was run. Take the next step in a few lines, or give the answer.",

  tooManyValues: (name: string) => `${name} was given too many arguments. Name each one.`,
  /** Stands for a reply of which nothing is kept, since some endpoints refuse an empty message. */
  nothing: "(no reply)",
};

export type ReplyWords = typeof REPLY_WORDS;
