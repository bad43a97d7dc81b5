import * as z from "zod";
import { fieldsOf, isObject, numberFrom, objectFrom } from "./exact-json.ts";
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

/** A tool that a name in another system's log may stand for, and how Baton's models call it. */
export const NamedTool = z.object({
  server: z.string(),
  tool: z.string(),
  read_only: z.boolean(),
  python: z.string().describe("Its name in Python, as `server.tool`."),
  parameters: z.record(z.string(), z.string()).describe("Each parameter's name in Python."),
  open: z.boolean().describe("Whether it takes other parameters too."),
  function: JsonObject.describe("Its definition for native calls."),
});
export type NamedTool = z.infer<typeof NamedTool>;

/** A copy in which each text and number was changed. Keys are texts too, but for a line's own. */
export function rewritten(line: Trajectory, change: (text: string) => string): Trajectory {
  const inJson = (value: Json): Json => {
    if (typeof value === "string") return change(value);
    if (Array.isArray(value)) return value.map(inJson);
    if (isObject(value)) return inObject(value);
    if (typeof value === "boolean" || value === null) return value;
    const text = change(String(value));
    return text === String(value) ? value : /^[1-9]\d*$/.test(text) ? numberFrom(text) : text;
  };
  const inObject = (object: JsonObject) =>
    objectFrom(fieldsOf(object).map(([key, value]) => [change(key), inJson(value)]));
  return {
    ...line,
    input: change(line.input),
    calls: line.calls.map((call) => ({
      ...call,
      arguments: inObject(call.arguments),
      result: call.result === undefined ? undefined : inJson(call.result),
      error: call.error && change(call.error),
    })),
    cells: line.cells.map(change),
    answer: inJson(line.answer),
    messages: line.messages.map((message) => ({
      ...message,
      content: change(message.content),
      tool_calls: message.tool_calls?.map(inObject),
    })),
    tools: line.tools?.map(inObject),
  };
}

/** All that `rewritten` would change, as one text. */
export function textsOf(lines: Trajectory[]): string {
  const texts: string[] = [];
  const note = (text: string) => {
    texts.push(text);
    return text;
  };
  for (const line of lines) rewritten(line, note);
  return texts.join("\n");
}
