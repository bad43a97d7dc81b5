import * as z from "zod";
import { Name } from "./names.ts";

export const SKILL_LIMITS = {
  perTenant: 1_000,
  codeCharacters: 20_000,
  uses: 20,
  useCharacters: 1_000,
  agents: 100,
};

/** Native tool calls allow 64 characters, and a name with two underscores in a row is a server's tool. */
export const SkillName = z
  .string()
  .regex(
    /^(?!.*__)[A-Za-z]\w{0,63}$/,
    "use the function's name: a letter, then up to 63 letters, digits and single underscores",
  );

export const SkillConfig = z.strictObject({
  code: z
    .string()
    .min(1)
    .max(SKILL_LIMITS.codeCharacters)
    .describe(
      "One Python function with the skill's name. Its docstring has a line of description, and then any uses: a line `Task: ...`, and under it the call that does that task.",
    ),
  agents: z
    .array(Name)
    .max(SKILL_LIMITS.agents)
    .optional()
    .describe("The only agents that have it. By default, every tool agent that has its servers."),
});
export type SkillConfig = z.infer<typeof SkillConfig>;

export const SkillUse = z.object({
  task: z.string().describe("A task, as a user would put it."),
  call: z.string().describe("The call that does it."),
});
export type SkillUse = z.infer<typeof SkillUse>;

export const Skill = z.object({
  name: SkillName,
  ...SkillConfig.shape,
  signature: z.string().describe("Its name and parameters, as a model is shown them."),
  description: z.string().describe("The first paragraph of its docstring."),
  uses: z.array(SkillUse).describe("The uses in its docstring."),
  servers: z.array(z.string()).describe("The servers that it calls, which an agent must have."),
});
export type Skill = z.infer<typeof Skill>;
