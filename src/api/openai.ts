import * as z from "zod";
import { Name } from "./names.ts";
import { OutputSchema } from "./output-schema.ts";

// OpenAI's Chat Completions, as far as an agent can stand for a model. Chat apps send many more
// fields, such as `temperature`, and those are dropped.

export const SESSION_HEADER = "x-baton-session";

const Part = z.object({
  type: z.string().max(100),
  text: z.string().optional(),
  image_url: z
    .union([z.string(), z.object({ url: z.string() })])
    .optional()
    .describe("A data URL."),
  file: z
    .object({ filename: z.string().optional(), file_data: z.string().optional() })
    .optional()
    .describe("A file, with its data in base64."),
});

export const ChatMessage = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content: z.union([z.string(), z.array(Part)], "give text, or a list of parts").nullish(),
});
export type ChatMessage = z.infer<typeof ChatMessage>;

export const ChatRequest = z.object({
  model: Name.describe("An agent's name."),
  messages: z.array(ChatMessage).min(1).max(10_000),
  user: z.unknown().optional().describe("The run's end user, if it is a valid id of one."),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1, "an agent gives one answer; send a request for each").nullish(),
  tool_choice: z
    .enum(["auto", "none"], "an agent calls its own tools, never the caller's; leave this out")
    .nullish(),
  response_format: z
    .object({
      type: z.enum(["text", "json_object", "json_schema"]),
      json_schema: z.object({ schema: OutputSchema.optional() }).optional(),
    })
    .nullish(),
});
export type ChatRequest = z.infer<typeof ChatRequest>;

export const ChatUsage = z.object({
  prompt_tokens: z.int(),
  completion_tokens: z.int(),
  total_tokens: z.int(),
});
export type ChatUsage = z.infer<typeof ChatUsage>;

const heading = { id: z.string(), created: z.int(), model: z.string() };
const index = z.literal(0);

const Said = z.object({
  role: z.literal("assistant"),
  content: z.string(),
  /** The run's progress. */
  reasoning_content: z.string().optional(),
});

export const ChatCompletion = z.object({
  ...heading,
  object: z.literal("chat.completion"),
  choices: z.array(z.object({ index, message: Said, finish_reason: z.literal("stop") })),
  usage: ChatUsage,
});
export type ChatCompletion = z.infer<typeof ChatCompletion>;

export const ChatChunk = z.object({
  ...heading,
  object: z.literal("chat.completion.chunk"),
  choices: z.array(
    z.object({ index, delta: Said.partial(), finish_reason: z.literal("stop").nullable() }),
  ),
  usage: ChatUsage.optional(),
});
export type ChatChunk = z.infer<typeof ChatChunk>;

/** Baton's own error, with the two more fields that OpenAI's has. */
export const ChatError = z.object({
  error: z.object({ code: z.string(), message: z.string(), type: z.string(), param: z.null() }),
});
export type ChatError = z.infer<typeof ChatError>;

export const Model = z.object({
  id: z.string(),
  object: z.literal("model"),
  created: z.literal(0),
  owned_by: z.literal("baton"),
  description: z.string().optional(),
});
export type Model = z.infer<typeof Model>;

export const ModelList = z.object({ object: z.literal("list"), data: z.array(Model) });
export type ModelList = z.infer<typeof ModelList>;
