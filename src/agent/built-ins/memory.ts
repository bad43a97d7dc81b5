import * as z from "zod";
import { hashJson } from "../../api/hash.ts";
import { NOTE_LIMITS } from "../../api/notes.ts";
import type { NoteChange } from "../../tenants/users/notes.ts";
import { type AgentContext, policyEndpoint } from "../context.ts";
import { builtIn } from "./built-in.ts";
import { USER_WORDS } from "./wording.ts";

/** So the notes take about a fifth of the context at most. */
const CHARACTERS_PER_TOKEN = 0.6;

const changing = (action: NoteChange["action"]) =>
  builtIn({
    name: action,
    description: USER_WORDS[action],
    parameters: z.object({ text: z.string().trim().min(1).max(NOTE_LIMITS.characters) }),
    offered: ({ agent }) => agent.memory === true,
    async run({ effects, agent, prompts }, { text }, key) {
      const { user, readOnly } = effects.settings;
      const refusals = prompts.user.noteRefusals;
      if (user === undefined) return { error: refusals.noUser };
      if (readOnly) return { error: refusals.readOnly };
      // Runs of two sessions can have one id, since a caller may choose it.
      const call = hashJson([effects.record.id, effects.record.queuedAt, key], 32);
      const change = { action, text, agent: agent.name, call };
      const outcome = await effects.userNotes.changeNotes(user, change);
      return outcome === "done"
        ? { value: prompts.user.done[action] }
        : { error: refusals[outcome] };
    },
  });

export const remember = changing("remember");
export const forget = changing("forget");

/** What the prompt says of the user's notes: the newest that fit. Read only inside a step. */
export async function notesText(context: AgentContext): Promise<string> {
  const { effects, agent, prompts } = context;
  const { user } = effects.settings;
  if (!agent.memory || user === undefined) return "";
  const notes = (await effects.userNotes.notesOf(user)).map(({ text }) => text);
  let room = policyEndpoint(context).context_tokens * CHARACTERS_PER_TOKEN;
  const leftOut = notes.findLastIndex((note) => {
    room -= note.length;
    return room < 0;
  });
  return notes.length > 0 ? prompts.user.notes(notes.slice(leftOut + 1), leftOut + 1) : "";
}
