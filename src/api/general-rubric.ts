import type { Rubric } from "./grades.ts";

/** For any task that is done with tools. It is model-written, and short because it is read for each run. */
export const GENERAL_RUBRIC: Rubric = {
  criteria: [
    {
      category: "task_fulfillment",
      name: "Done",
      description: "The calls did everything that the task required.",
      weight: 10,
    },
    {
      category: "task_fulfillment",
      name: "Exact",
      description: "The agent made no mistake.",
      weight: 10,
    },
    {
      category: "tool_appropriateness",
      name: "Calls",
      description: "Every call was needed and succeeded.",
      weight: 10,
    },
    {
      category: "tool_grounding",
      name: "Answer",
      description: "The results prove the final answer.",
      weight: 10,
    },
    {
      category: "parameter_accuracy",
      name: "Arguments",
      description: "No id, address or date was guessed.",
      weight: 10,
    },
  ],
};
