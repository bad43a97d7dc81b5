import type { z } from "zod";
import type { AgentConfig } from "../../src/api/agents.ts";

/** The endpoint that `npm start` keeps pointed at its model. */
export const ENDPOINT = "local";

/** In the order of their making, so one may name those before it. */
export const SAMPLE_AGENTS: Record<string, z.input<typeof AgentConfig>> = {
  assistant: {
    kind: "tools",
    model: ENDPOINT,
    description: "Answers questions and does small jobs with all of the tenant's servers.",
  },
  team: {
    kind: "conductor",
    model: ENDPOINT,
    description: "Plans a few steps, which the local model does in three roles.",
    max_steps: 3,
    workers: [
      {
        model: ENDPOINT,
        description: "Solves problems step by step.",
        instructions: "Work step by step, briefly.",
      },
      {
        model: ENDPOINT,
        description: "Checks an answer for mistakes.",
        instructions: "Check the work, then give the right answer. Be brief.",
      },
      {
        model: ENDPOINT,
        description: "Writes short, clear answers.",
        instructions: "Answer in one or two sentences.",
      },
    ],
  },
};

/** The run in the `curl` line that `npm start` prints. */
export const FIRST_RUN = {
  agent: "assistant",
  input: "Read shop.json. In which city is the shop?",
};
