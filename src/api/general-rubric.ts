import type { CategoryWeights, Rubric } from "./grades.ts";

/** For any task that is done with tools. It is model-written, and short because it is read for each run. */
export const GENERAL_RUBRIC: Rubric = {
  criteria: [
    {
      category: "task_fulfillment",
      name: "Done",
      description: "Did the agent successfully complete the task?",
      weight: 10,
    },
    {
      category: "task_fulfillment",
      name: "Exact",
      description: "The agent changed only the right things.",
      fault: "Did the agent change the wrong thing?",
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
      description: "No value in a call is made up or a placeholder.",
      fault: "Did the agent use a made-up or placeholder value?",
      weight: 10,
    },
  ],
};

/** A made-up value is the fault that a small judge sees best, and it moves the probability least. */
export const GENERAL_WEIGHTS: CategoryWeights = {
  task_fulfillment: 0.2,
  tool_appropriateness: 0.2,
  tool_grounding: 0.1,
  parameter_accuracy: 0.5,
};
