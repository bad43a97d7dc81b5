import type { SkillUse } from "../../api/skills.ts";
import type { SkillCard } from "../../loader/library/library.ts";
import { oneLine } from "../../loader/text/quoting.ts";

const TASK_CHARACTERS = 1_000;

const taskOf = ({ task }: SkillUse) => oneLine(task.replaceAll("\n", "\\n"), TASK_CHARACTERS);

/** What a model reads of skills and examples. An agent that has none sees none of it. */
export const LIBRARY_WORDS = {
  skill: ({ signature, description }: SkillCard) => `${signature}\n  # ${description}`,
  /** Goes under `skill`. */
  use: (use: SkillUse) => `  # Example task: ${taskOf(use)}\n  # print(${use.call})`,
  /** Goes after a native function's description. */
  nativeUse: (use: SkillUse) => ` Example: for "${taskOf(use)}", call ${use.call}`,
  /** Before skills that are not in a list of tools. */
  defined: "These functions are already defined:",
  noSkill: (name: string) => `There is no function ${JSON.stringify(name)} any more.`,
  notRunAgain: (name: string) =>
    `You had already made that call to ${name}, and it made its changes. It was not run again. Give the answer.`,
  /** After a skill that returned nothing. */
  changed: (name: string, tools: string[]) =>
    tools.length > 0
      ? `${name} made its changes, with ${[...new Set(tools)].join(", ")}.`
      : `${name} changed nothing.`,
  /** In an example that does not say what a step returned, or how the task was answered. */
  unknownOutput: "(not shown)",
  unknownAnswer: "Done.",
};

export type LibraryWords = typeof LIBRARY_WORDS;
