import * as z from "zod";
import type { AgentContext } from "../context.ts";
import { turnOf } from "../keys.ts";
import { ESCALATION_WORDS } from "../prompts-1.ts";
import { builtIn } from "./built-in.ts";

/** The loop escalates once the turn has ended, so that the cell's variables are saved first. */
export const escalate = builtIn({
  name: "escalate",
  description: ESCALATION_WORDS.description,
  parameters: z.object({ reason: z.string().default("") }),
  offered: ({ agent }) => agent.escalate !== undefined,
  run: async ({ larger, prompts }) =>
    larger ? { value: null } : { error: prompts.escalation.noneLarger },
});

export function askedToEscalate({ effects }: AgentContext, turn: number): boolean {
  return effects.record.entries.some(
    (entry) =>
      entry.type === "built_in.called" &&
      turnOf(entry.key) === turn &&
      entry.event.name === escalate.name,
  );
}
