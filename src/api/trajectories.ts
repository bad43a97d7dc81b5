import * as z from "zod";
import { Json, JsonObject } from "./json.ts";

export const TrajectoryCall = z.object({
  server: z.string(),
  tool: z.string(),
  arguments: JsonObject,
  read_only: z.boolean().optional().describe("Absent if the server did not say."),
  result: Json.optional(),
  error: z.string().optional().describe("In place of `result`."),
});
export type TrajectoryCall = z.infer<typeof TrajectoryCall>;

export const TrajectoryMessage = z.object({
  role: z.string(),
  content: z.string(),
  tool_calls: z.array(JsonObject).optional(),
  tool_call_id: z.string().optional(),
  weight: z.literal(0).optional().describe("On a reply that is context, and not to be learnt."),
});
export type TrajectoryMessage = z.infer<typeof TrajectoryMessage>;

/**
 * One line of `baton export` or `baton import`, as training and `baton learn` read it. A run whose
 * conversation was compacted has a line for each conversation, and only the first has its calls.
 */
export const Trajectory = z.object({
  run: z.string().describe("The run's id."),
  part: z.int().optional().describe("From 2, on a run's later lines."),
  session: z.string(),
  agent: z.string(),
  user: z.string().nullable(),
  input: z.string(),
  now: z.string().nullable().describe("The run's `now`, or else when it began."),
  score: z.number().nullable().describe("Null if it was never graded."),
  reward: z.number().nullable().describe("The reward's `value`."),
  calls: z.array(TrajectoryCall).describe("The tool calls that it and its workers sent, in order."),
  cells: z.array(z.string()).describe("Its blocks of Python that ran without an error."),
  answer: Json.describe("Null if it did not complete."),
  messages: z.array(TrajectoryMessage).describe("In the form of Chat Completions."),
  tools: z.array(JsonObject).optional().describe('The functions offered, with `calling: "json"`.'),
});
export type Trajectory = z.infer<typeof Trajectory>;
