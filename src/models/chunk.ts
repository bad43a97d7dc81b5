import * as z from "zod";
import { parseExact } from "../api/exact-json.ts";
import { Json, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";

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

const Choice = z.object({
  index: Count,
  delta: lenient(MessageDelta),
  message: lenient(MessageDelta),
  finish_reason: Text,
  error: Json.optional(),
});

/** One event of a streamed reply, or the whole of a plain one. */
export const Chunk = z.object({
  choices: lenient(z.array(Choice)),
  usage: lenient(z.object({ prompt_tokens: Count, completion_tokens: Count, total_tokens: Count })),
  error: Json.optional(),
});
export type Chunk = z.infer<typeof Chunk>;

/** The fields that can make a chunk more than a piece of text, or the reason that the text ends. */
const BESIDES_TEXT = {
  chunk: ["usage", "error"],
  choice: ["index", "message", "error"],
  delta: Object.keys(MessageDelta.shape).filter((field) => field !== "content"),
};

/** Nearly every chunk is a piece of text alone, and the schema costs more than all else does for one. */
export function chunkOf(data: string): Chunk {
  const chunk = JSON.parse(data);
  const [choice, ...others] = Array.isArray(chunk?.choices) ? chunk.choices : [];
  const content = choice?.delta?.content ?? undefined;
  const finish_reason = choice?.finish_reason ?? undefined;
  const textAlone =
    choice?.delta?.constructor === Object &&
    [content, finish_reason].every((text) => text === undefined || typeof text === "string") &&
    others.length === 0 &&
    BESIDES_TEXT.chunk.every((field) => !chunk[field]) &&
    BESIDES_TEXT.choice.every((field) => !choice[field]) &&
    BESIDES_TEXT.delta.every((field) => (choice.delta[field] ?? null) === null);
  if (textAlone) return { choices: [{ delta: { content }, finish_reason }] };
  const read = Chunk.parse(chunk);
  return /"arguments"\s*:\s*\{/.test(data) ? withExactArguments(read, data) : read;
}

/** Some endpoints send a call's arguments as an object, whose numbers `JSON.parse` has rounded. */
function withExactArguments(chunk: Chunk, data: string): Chunk {
  if (nestsDeeperThan(data, 2 * LIMITS.jsonDepth)) return chunk;
  const callsIn = ({ choices }: Chunk) =>
    (choices ?? [])
      .flatMap(({ delta, message }) => [delta, message])
      .flatMap((part) => part?.tool_calls ?? []);
  const exact = callsIn(Chunk.parse(parseExact(data)));
  for (const [at, call] of callsIn(chunk).entries())
    call.function = exact[at]?.function ?? call.function;
  return chunk;
}
