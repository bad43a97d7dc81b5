import * as z from "zod";

export const NOTE_LIMITS = { characters: 1_000, perUser: 200 } as const;

/** Something that an agent remembers of one user. */
export const Note = z.object({
  id: z.string(),
  text: z.string(),
  agent: z.string().describe("The agent that wrote it. Every agent with `memory` reads it."),
  created_at: z.iso.datetime(),
});
export type Note = z.infer<typeof Note>;
