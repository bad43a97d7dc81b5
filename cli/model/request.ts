import { z } from "zod";

const Text = z.union(
  [
    z.string(),
    z
      .array(z.object({ type: z.literal("text"), text: z.string() }))
      .transform((parts) => parts.map((part) => part.text).join("\n")),
  ],
  "the local model takes only text",
);

const Message = z.object({
  role: z
    .enum(["system", "developer", "user", "assistant"])
    .transform((role) => (role === "developer" ? "system" : role)),
  content: Text,
});
export type Message = z.infer<typeof Message>;

const NO_TOOLS =
  'the local model does not make native tool calls; use an agent with `calling: "code"`, or start Baton with --endpoint';

/** The part of a Chat Completions request that is acted on. Other fields are ignored. */
export const ChatRequest = z.object({
  tools: z.array(z.unknown()).max(0, NO_TOOLS).nullish(),
  messages: z.array(Message).min(1),
  stream: z.boolean().nullish(),
  max_tokens: z.int().min(1).nullish(),
  max_completion_tokens: z.int().min(1).nullish(),
  temperature: z.number().min(0).nullish(),
  top_p: z.number().min(0).max(1).nullish(),
  seed: z.int().min(0).nullish(),
  stop: z
    .union([z.string().min(1).max(256), z.array(z.string().min(1).max(256)).max(16)])
    .nullish(),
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
