import { z } from "zod";
import { JsonObject } from "../../src/api/json.ts";

const Text = z.union(
  [
    z.string(),
    z
      .array(z.object({ type: z.literal("text"), text: z.string() }))
      .transform((parts) => parts.map((part) => part.text).join("\n")),
  ],
  "the local model takes only text",
);

const Arguments = z.string().transform((text, context) => {
  try {
    return JsonObject.parse(JSON.parse(text || "{}"));
  } catch {
    context.addIssue("give one JSON object, as a string");
    return z.NEVER;
  }
});

const Message = z.object({
  role: z
    .enum(["system", "developer", "user", "assistant", "tool"])
    .transform((role) => (role === "developer" ? "system" : role)),
  content: Text.nullish().transform((text) => text ?? ""),
  tool_calls: z
    .array(
      z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: Arguments }) }),
    )
    .nullish()
    .transform((calls) => (calls?.length ? calls : undefined))
    .optional(),
  tool_call_id: z.string().optional(),
});
export type Message = z.infer<typeof Message>;

const FunctionName = z
  .string()
  .regex(/^[\w.-]{1,128}$/, "use up to 128 letters, digits, _, . and -");

const Tool = z.object({
  type: z.literal("function"),
  function: z.object({
    name: FunctionName,
    description: z.string().optional(),
    parameters: JsonObject.optional(),
  }),
});
export type Tool = z.infer<typeof Tool>;

/** The part of a Chat Completions request that is acted on. Other fields are ignored. */
export const ChatRequest = z.object({
  messages: z.array(Message).min(1),
  tools: z.array(Tool).nullish(),
  tool_choice: z
    .union([
      z.enum(["auto", "none", "required"]),
      z.object({ function: z.object({ name: FunctionName }) }),
    ])
    .nullish(),
  stream: z.boolean().nullish(),
  /** As in llama.cpp's server: the stream says how much of the prompt was read, and how much cached. */
  return_progress: z.boolean().nullish(),
  max_tokens: z.int().min(1).nullish(),
  max_completion_tokens: z.int().min(1).nullish(),
  temperature: z.number().min(0).nullish(),
  top_p: z.number().min(0).max(1).nullish(),
  seed: z.int().min(0).nullish(),
  stop: z
    .union([z.string().min(1).max(256), z.array(z.string().min(1).max(256)).max(16)])
    .nullish(),
  logprobs: z.boolean().nullish(),
  top_logprobs: z.int().min(0).max(20).nullish(),
  /** GBNF, as llama.cpp's server takes it. */
  grammar: z.string().nullish(),
});
export type ChatRequest = z.infer<typeof ChatRequest>;

/** A request that cannot be served, with llama.cpp's name for why. */
export class Refusal extends Error {
  readonly type: "invalid_request_error" | "exceed_context_size_error";
  readonly details: Record<string, number>;

  constructor(type: Refusal["type"], message: string, details: Record<string, number> = {}) {
    super(message);
    this.type = type;
    this.details = details;
  }
}
