import * as z from "zod";
import { Json } from "./json.ts";

const RecordedCall = z.object({
  server: z.string().optional().describe("The tool's server, if it has one."),
  tool: z.string().describe("The name that the model gave, even an empty one."),
  arguments: Json.optional().describe("What it was called with."),
  result: Json.optional().describe("What it returned."),
  error: z.string().optional().describe("Why it failed, in place of a result."),
});
export type RecordedCall = z.infer<typeof RecordedCall>;

/** A run that this Baton does not hold. These are the fields of an exported line that a judge reads. */
export const RecordedRun = z.strictObject({
  input: z.string().describe("The task."),
  now: z.iso.datetime({ offset: true }).nullish().describe("When the task was set."),
  calls: z.array(RecordedCall).describe("Its tool calls, in order."),
  answer: Json.describe("What it replied."),
});
export type RecordedRun = z.infer<typeof RecordedRun>;
