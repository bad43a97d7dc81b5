import * as z from "zod";
import { agentFields, RunLimits } from "./agent-fields.ts";
import { Name } from "./names.ts";

const MAX_STEPS = 64;

const description = z.string().max(2000).optional();

export const WorkerConfig = z.union([
  z.strictObject({ model: Name, description, instructions: z.string().max(100_000).optional() }),
  z.strictObject({ agent: Name, description }),
]);
export type WorkerConfig = z.infer<typeof WorkerConfig>;

export const Baseline = z.enum([
  "single",
  "self_reflection",
  "mixture_of_agents",
  "cascade",
  "router",
]);
export type Baseline = z.infer<typeof Baseline>;

/** A step of a user's own workflow. */
export const FixedStep = z.strictObject({
  /** By position in the agent's `workers`. */
  worker: z.int().min(0),
  subtask: z.string().max(100_000),
  /** The earlier steps that it sees. */
  access: z
    .union([z.array(z.int().min(0)).max(MAX_STEPS), z.literal("all")], {
      error: 'give "all", or a list of positions of earlier steps',
    })
    .default([]),
  unless_agreed: z
    .array(z.int().min(0))
    .max(MAX_STEPS)
    .refine((steps) => new Set(steps).size > 1, "give two or more earlier steps to compare")
    .optional()
    .describe(
      "If these earlier steps give the same answer, it is this step's, and nobody is asked.",
    ),
});
export type FixedStep = z.infer<typeof FixedStep>;

/** A conductor can call itself, so it always has caps. */
const ConductorLimits = RunLimits.extend({
  tokens: RunLimits.shape.tokens.unwrap().default(2_000_000).describe("Input and output tokens."),
  model_calls: RunLimits.shape.model_calls.unwrap().default(200).describe("Requests to models."),
});

const WORKFLOW_FORMS = `give one of ${Baseline.options.join(", ")}, or a list of steps, each {worker, subtask, access}`;
const STEP_COUNT = `give 1 to ${MAX_STEPS} steps`;

const fields = z.strictObject({
  kind: z.literal("conductor").describe("Makes this a conductor."),
  ...agentFields,
  limits: ConductorLimits.prefault({}).describe(
    "Caps on one run, including all the runs below it.",
  ),
  workers: z
    .array(WorkerConfig)
    .min(1)
    .max(64)
    .describe(
      "Each is `{model, description?, instructions?}` or `{agent, description?}`. The description defaults to that of the endpoint or agent, or else its name. `instructions` are that worker's system message.",
    ),
  max_steps: z
    .int()
    .min(1)
    .max(MAX_STEPS)
    .default(5)
    .describe("The most steps in a plan that the model writes."),
  max_rounds: z
    .int()
    .min(1)
    .max(10)
    .default(1)
    .describe("With more than 1, the model reviews each round's answer and may plan again."),
  workflow: z
    .union([
      z.array(FixedStep, WORKFLOW_FORMS).min(1, STEP_COUNT).max(MAX_STEPS, STEP_COUNT),
      z.enum(Baseline.options, WORKFLOW_FORMS),
    ])
    .optional()
    .describe(
      "A fixed workflow, used in place of planning. Your own is a list of `{worker, subtask, access?, unless_agreed?}`.",
    ),
});

export const ConductorConfig = fields.superRefine(({ workflow, workers, max_rounds }, context) => {
  const refuse = (message: string, ...path: (string | number)[]) =>
    context.addIssue({ code: "custom", message, path });
  if (workflow && max_rounds > 1) {
    refuse("a fixed workflow has one round; leave out max_rounds or workflow", "max_rounds");
  }
  if (workflow === "cascade" && workers.length < 3) {
    refuse("a cascade needs two or more cheap workers, and then a strong one", "workers");
  }
  if (!Array.isArray(workflow)) return;
  for (const [at, { worker, access, unless_agreed = [] }] of workflow.entries()) {
    if (worker >= workers.length) {
      const fix = `give a position from 0 to ${workers.length - 1}`;
      refuse(`there is no worker ${worker}; ${fix}`, "workflow", at, "worker");
    }
    for (const [field, steps] of Object.entries({ access, unless_agreed })) {
      const later = steps === "all" ? undefined : steps.find((seen) => seen >= at);
      if (later === undefined) continue;
      const fix = "list only steps before it, counting from 0";
      refuse(`step ${at} cannot see step ${later}; ${fix}`, "workflow", at, field);
    }
  }
});
export type ConductorConfig = z.infer<typeof ConductorConfig>;
