import * as z from "zod";
import { Name } from "./names.ts";
import { OutputSchema } from "./output-schema.ts";

/** Caps on one run, its workers included. */
export const RunLimits = z.strictObject({
  tokens: z.int().min(1).optional().describe("Input and output tokens."),
  cost: z.number().positive().optional().describe("Dollars, at the `price` of each endpoint."),
  model_calls: z.int().min(1).optional().describe("Requests to models."),
});
export type RunLimits = z.infer<typeof RunLimits>;

export const VersionNumber = z.int().min(1).max(1_000_000_000);

export const Candidate = z.strictObject({
  version: VersionNumber.describe("A saved version other than the live one."),
  share: z.number().min(0).max(1).describe("The share of new sessions that get it, from 0 to 1."),
});
export type Candidate = z.infer<typeof Candidate>;

/** The settings that both kinds of agent have. */
export const agentFields = {
  model: Name.describe("The endpoint of the model that drives the agent."),
  description: z
    .string()
    .max(2000)
    .optional()
    .describe("What the agent is good at. A conductor reads this when it chooses a worker."),
  instructions: z
    .string()
    .max(100_000)
    .optional()
    .describe("Added to the system prompt. A conductor's workers do not see it."),
  prompt_version: z
    .int()
    .min(1)
    .optional()
    .describe(
      "The version of Baton's prompts. A new agent gets the newest. A saved one keeps its own, even across upgrades, because a trained model depends on the exact wording.",
    ),
  limits: RunLimits.optional().describe("Caps on one run, including its workers."),
  output_schema: OutputSchema.optional().describe(
    "A JSON Schema. Each run's `output` fits it, or the run fails with `invalid_output`.",
  ),
  wait_seconds: z
    .number()
    .positive()
    .max(365 * 86_400)
    .optional()
    .describe(
      "How long a run may wait for an approval, an answer or a reply. By default an hour for a reply, and otherwise no limit.",
    ),
  candidate: Candidate.nullish().describe(
    "`{version, share}`: that share of new sessions gets another version. It is not part of a version. A save that leaves it out keeps the agent's candidate, and null drops it.",
  ),
};
