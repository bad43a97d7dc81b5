import * as z from "zod";
import { clipMiddle } from "../../api/text.ts";
import { QUESTION_LIMITS } from "../../api/waits.ts";
import type { StoredEntry } from "../../runs/journal/journal.ts";
import { questionKey } from "../../runs/journal/keys.ts";
import type { AgentContext } from "../context.ts";
import { builtIn } from "./built-in.ts";
import { USER_WORDS } from "./wording.ts";

const NOTED_CHARACTERS = 2_000;

export const askUser = builtIn({
  name: "ask_user",
  description: USER_WORDS.askUser,
  parameters: z.object({
    question: z.string().trim().min(1).max(QUESTION_LIMITS.questionCharacters),
  }),
  // A question that nobody sees would hold up every later run of its schedule.
  offered: ({ agent, effects: { settings } }) =>
    agent.ask_user ?? (settings.user !== undefined && !settings.scheduled),
  unlisted: ({ agent }) => agent.ask_user !== false,
  waits: true,
  async run({ effects, prompts }, { question }, key) {
    const answer = await effects.wait(questionKey(key, 0), { kind: "question", question });
    if (answer.outcome === "replied") {
      const { reply: value, files: names } = answer;
      if (!names) return { value };
      return { value, files: effects.files.list().filter(({ name }) => names.includes(name)) };
    }
    const { declined, noReply } = prompts.user;
    return { error: answer.outcome === "denied" ? declined(answer.reason) : noReply };
  },
});

/** A model that asks and prints nothing would otherwise never learn what the user said. */
export function unprintedReplies(
  { prompts }: AgentContext,
  entries: StoredEntry[],
  output: string,
): string {
  const notes = entries.flatMap((entry) => {
    if (entry.type !== "wait.ended") return [];
    const { answer } = entry.event;
    if (answer.outcome !== "replied" || output.includes(answer.reply)) return [];
    return prompts.user.replied(answer.reply);
  });
  return clipMiddle(notes.join("\n"), NOTED_CHARACTERS);
}
