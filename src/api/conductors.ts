import { z } from "zod";
import { agentFields } from "./agent-fields.ts";
import { Name } from "./names.ts";

const description = z.string().max(2000).optional();

export const WorkerConfig = z.union([
  z.strictObject({ model: Name, description, instructions: z.string().max(100_000).optional() }),
  z.strictObject({ agent: Name, description }),
]);
export type WorkerConfig = z.infer<typeof WorkerConfig>;

export const ConductorConfig = z.strictObject({
  kind: z.literal("conductor"),
  ...agentFields,
  workers: z.array(WorkerConfig).min(1).max(64),
  max_steps: z.int().min(1).max(64).default(5),
  max_rounds: z.int().min(1).max(10).default(1),
});
export type ConductorConfig = z.infer<typeof ConductorConfig>;
