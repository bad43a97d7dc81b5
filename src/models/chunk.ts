import * as z from "zod";
import { parseExact } from "../api/exact-json.ts";
import { Json, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { Failure } from "./failures.ts";

/** Endpoints put null, or worse, where they have nothing to say. */
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.nullish().catch(undefined);
const Text = lenient(z.string());
const Count = lenient(z.int().min(0));

const CallDelta = z.object({
  index: Count,
  id: Text,
  function: lenient(z.object({ name: Text, arguments: Json.optional() })),
  extra_content: Json.optional(),
});
export type CallDelta = z.infer<typeof CallDelta>;

const ContentPart = z.object({
  text: Text,
  thinking: lenient(z.union([z.string(), z.array(z.object({ text: Text }))])),
});

const MessageDelta = z.object({
  // A gateway that parses each token may hand on digits as a number.
  content: lenient(z.union([z.string(), z.array(ContentPart), z.number().transform(String)])),
  refusal: Text,
  reasoning: Text,
  reasoning_content: Text,
  reasoning_text: Text,
  reasoning_details: lenient(z.array(z.record(z.string(), Json))),
  extra_content: Json.optional(),
  tool_calls: lenient(z.array(CallDelta)),
});
export type MessageDelta = z.infer<typeof MessageDelta>;

const Candidate = z.object({ token: z.string(), logprob: z.number() });
const Logprobs = z.object({
  content: z.array(Candidate.extend({ top_logprobs: lenient(z.array(Candidate)) })),
});

const Choice = z.object({
  index: Count,
  delta: lenient(MessageDelta),
  message: lenient(MessageDelta),
  logprobs: lenient(Logprobs),
  finish_reason: Text,
  error: Json.optional(),
});

const Usage = z.object({
  prompt_tokens: Count,
  completion_tokens: Count,
  total_tokens: Count,
  prompt_tokens_details: lenient(z.object({ cached_tokens: Count, cache_write_tokens: Count })),
});

const Chunk = z.object({
  choices: lenient(z.array(Choice)),
  usage: lenient(Usage),
  error: Json.optional(),
});

/** Reads one event of a streamed reply, or the whole of a plain one. */
export function chunkOf(data: string): z.infer<typeof Chunk> {
  try {
    // Some endpoints send a call's arguments as an object, whose numbers must keep their digits.
    const exact = /"arguments"\s*:\s*\{/.test(data) && !nestsDeeperThan(data, 2 * LIMITS.jsonDepth);
    return Chunk.parse(exact ? parseExact(data) : JSON.parse(data));
  } catch {
    const cause = `it sent something other than Chat Completions (check its base_url and protocol): ${data}`;
    throw new Failure("endpoint_unavailable", cause);
  }
}
