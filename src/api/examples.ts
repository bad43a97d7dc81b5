import * as z from "zod";
import { Name } from "./names.ts";

export const EXAMPLE_LIMITS = { perTenant: 10_000, cells: 20, characters: 16_000 };

const Text = z.string().max(EXAMPLE_LIMITS.characters);

export const WrittenExample = z.strictObject({
  agent: Name.describe("The one agent that is shown it."),
  input: Text.min(1).describe("The task."),
  cells: z
    .array(Text.min(1))
    .max(EXAMPLE_LIMITS.cells)
    .describe("The Python that solves it, a block for each turn."),
  outputs: z
    .array(Text)
    .max(EXAMPLE_LIMITS.cells)
    .optional()
    .describe("What each cell printed, in the same order."),
  answer: Text.optional().describe("The reply that ends the task."),
});
export type WrittenExample = z.infer<typeof WrittenExample>;

export const ExampleOfRun = z.strictObject({
  session: Name.describe("The session of the run."),
  run: Name.describe("A completed run, whose task, successful steps and answer are copied."),
  agent: Name.optional().describe("The one agent that is shown it. By default, the run's own."),
});
export type ExampleOfRun = z.infer<typeof ExampleOfRun>;

export const ExampleConfig = z.union([WrittenExample, ExampleOfRun]);
export type ExampleConfig = z.infer<typeof ExampleConfig>;

export const Example = z.object({
  name: Name,
  ...WrittenExample.shape,
  session: Name.optional().describe("The session that it was copied from."),
  run: Name.optional().describe("The run that it was copied from."),
  user: z.string().optional().describe("That run's end user. Only their runs are shown it."),
});
export type Example = z.infer<typeof Example>;
