// The requests and replies of the routes that try an endpoint, a server, a hook or a schedule.
import * as z from "zod";
import { Usage } from "./usage.ts";

export const PromptRequest = z.strictObject({
  input: z
    .string()
    .max(100_000)
    .regex(/\S/, "give the prompt")
    .default("Say hello in one short sentence.")
    .describe("Sent as the only message."),
});
export type PromptRequest = z.infer<typeof PromptRequest>;

export const PromptReply = z.object({
  text: z.string(),
  endpoint: z.string().describe("The one that answered. It is a fallback if this one is down."),
  usage: Usage,
});
export type PromptReply = z.infer<typeof PromptReply>;

export const ServerTool = z.object({
  name: z.string(),
  description: z.string(),
  read_only: z.boolean(),
  destructive: z.boolean(),
});
export type ServerTool = z.infer<typeof ServerTool>;

export const DueTimes = z.object({ data: z.array(z.iso.datetime()) });

export const HookPreview = z.object({
  run: z
    .object({ session: z.string(), input: z.string() })
    .nullable()
    .describe("The run that the payload would start. Null if it would start none."),
  unmet: z.array(z.string()).describe("The paths of `when` that have another value in it."),
});
export type HookPreview = z.infer<typeof HookPreview>;
