import * as z from "zod";
import { ErrorBody } from "./errors.ts";
import { Name } from "./names.ts";
import { RunRequest, RunStatus } from "./runs.ts";

// What the AI SDK's `useChat` sends and reads. Baton reads only the fields that are named here.

const MB = 1024 * 1024;

/** docs/chat.md states them. */
export const CHAT_LIMITS = {
  /** `useChat` sends the whole chat each time. All but its last message is skipped unread. */
  bodyBytes: 100 * MB,
  messageBytes: 10 * MB,
  /** Of the whole arguments and results in one message, which a browser sends back with an answer. */
  wholeValueBytes: 5 * MB,
} as const;

export const UiPart = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
  filename: z.string().optional(),
  toolCallId: z.string().optional(),
  state: z.string().optional(),
  output: z.unknown().optional(),
  errorText: z.string().optional(),
  approval: z
    .looseObject({
      id: z.string(),
      approved: z.boolean().optional(),
      reason: z.string().optional(),
    })
    .optional(),
});
export type UiPart = z.infer<typeof UiPart>;

export const UiMetadata = z.object({
  seq: z.int().describe("The last event that the message shows."),
  status: RunStatus,
  error: ErrorBody.optional(),
});
export type UiMetadata = z.infer<typeof UiMetadata>;

export const UiMessage = z.object({
  id: z.string().describe("An assistant's message has the id of its run."),
  role: z.enum(["user", "assistant"]),
  metadata: UiMetadata.optional(),
  parts: z.array(UiPart),
});
export type UiMessage = z.infer<typeof UiMessage>;

const SentMessage = z.looseObject({
  id: z.string().min(1).max(255),
  role: z.enum(["user", "assistant"]),
  metadata: z.unknown().optional(),
  parts: z.array(UiPart),
});
export type SentMessage = z.infer<typeof SentMessage>;

const { if_busy, ...runFields } = RunRequest.omit({
  agent: true,
  input: true,
  files: true,
  background: true,
  policy: true,
}).shape;

export const UiChatRequest = z.strictObject({
  id: Name.describe("The chat's id, which is its session's name."),
  messages: z
    .array(SentMessage)
    .min(1)
    .describe("Only the last is read: the user's new message, or the assistant's with answers."),
  trigger: z
    .enum(["submit-message", "regenerate-message"])
    .default("submit-message")
    .describe("`regenerate-message` runs the last message again, if its run changed nothing."),
  messageId: z.string().nullish().describe("`useChat` sends it, and Baton has no use for it."),
  if_busy: if_busy
    .unwrap()
    .default("interrupt")
    .describe("As for a run. By default a new message cancels the run that is under way."),
  ...runFields,
});
export type UiChatRequest = z.infer<typeof UiChatRequest>;

export const UiChunk = z.looseObject({ type: z.string() });
