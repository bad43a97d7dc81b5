import * as z from "zod";
import { JsonObject } from "./json.ts";

export const QUESTION_LIMITS = { questionCharacters: 10_000, replyCharacters: 100_000 } as const;

const common = {
  id: z.string(),
  expires_at: z.string().optional(),
  /** The agent that asks, when it is a worker of the run's own agent. */
  worker: z.string().optional(),
  /** Where that worker is in the run's workflow. */
  round: z.int().optional(),
  step: z.int().optional(),
};

/** Something that a run needs from its caller. */
export const Wait = z.discriminatedUnion("kind", [
  z.object({
    ...common,
    kind: z.literal("approval"),
    /** The id that the call's events will have. A wait that 0.1.0 began has none. */
    call_id: z.string().optional(),
    server: z.string(),
    tool: z.string(),
    arguments: JsonObject,
  }),
  z.object({
    ...common,
    kind: z.literal("elicitation"),
    server: z.string(),
    tool: z.string(),
    message: z.string(),
    schema: JsonObject.optional(),
    url: z.string().optional(),
  }),
  /** The agent's own question to its user, from `ask_user`. */
  z.object({ ...common, kind: z.literal("question"), question: z.string() }),
  z.object({
    ...common,
    kind: z.literal("authorization"),
    server: z.string(),
    /** For the run's user to open. The wait ends by itself once they have a credential. */
    url: z.string(),
  }),
  z.object({
    ...common,
    kind: z.literal("reply"),
    messages: z.array(z.object({ role: z.string(), content: z.string() })),
  }),
]);
export type Wait = z.infer<typeof Wait>;

/** How a wait ended. */
export const Answer = z.discriminatedUnion("outcome", [
  z.object({ outcome: z.literal("approved"), content: JsonObject.optional() }),
  z.object({ outcome: z.literal("denied"), reason: z.string().optional() }),
  z.object({
    outcome: z.literal("replied"),
    reply: z.string(),
    finish_reason: z.string(),
    /** The names of the session's files that came with the reply. */
    files: z.array(z.string()).optional(),
  }),
  z.object({ outcome: z.literal("expired") }),
  /** Whatever asked has ended. */
  z.object({ outcome: z.literal("withdrawn") }),
]);
export type Answer = z.infer<typeof Answer>;

/** Who answered: the id of a key, and whether it was the holder of a token that this key made. */
export const AnsweredBy = z.object({
  key: z.string(),
  token: z.boolean(),
  /** The member who answered in Slack, and their message. `key` is then `hook:` and the hook's name. */
  slack: z.object({ user: z.string(), message: z.string().optional() }).optional(),
});
export type AnsweredBy = z.infer<typeof AnsweredBy>;

export const ResumeRequest = z
  .strictObject({
    id: z.string().max(128).describe("The wait's `id`, from the run's `waiting_for`."),
    approve: z
      .boolean()
      .optional()
      .describe(
        "The answer to an approval or to a server's question. `false` also declines the agent's own question. Give this or `reply`.",
      ),
    reason: z
      .string()
      .max(2000)
      .optional()
      .describe("Why you denied the call. The model reads it."),
    content: JsonObject.optional().describe("The filled-in form, for a server's question."),
    reply: z
      .string()
      .optional()
      .describe(
        'The answer to a `question`, or the model\'s reply, for a run with `policy: "external"`.',
      ),
    finish_reason: z
      .enum(["stop", "length"])
      .optional()
      .describe('`"length"` says that `reply` was cut off.'),
    background: z
      .boolean()
      .default(false)
      .describe("Reply at once. Otherwise the reply comes when the run ends or waits again."),
  })
  .refine((request) => (request.approve === undefined) !== (request.reply === undefined), {
    error: "give either approve or reply",
  });
export type ResumeRequest = z.infer<typeof ResumeRequest>;

export function answerOf(request: ResumeRequest): Answer {
  const { approve, reason, content, reply, finish_reason = "stop" } = request;
  if (reply !== undefined) return { outcome: "replied", reply, finish_reason };
  if (approve) return { outcome: "approved", ...(content && { content }) };
  return { outcome: "denied", ...(reason && { reason }) };
}
