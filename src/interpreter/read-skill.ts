import * as z from "zod";
import { SkillUse } from "../api/skills.ts";
import type { CellHost, SwapSpace } from "./cell.ts";
import { runCell } from "./run-cell.ts";

const MAX_REPLAYS = 20;

/** What python/_baton/skill_source.py finds in a skill's code. */
const SkillSource = z.object({
  signature: z.string(),
  parameters: z.array(
    z.object({ name: z.string(), type: z.string().nullable(), required: z.boolean() }),
  ),
  description: z.string(),
  uses: z.array(SkillUse),
  /** The names that it uses, and that neither it nor Python defines. */
  globals: z.array(z.string()),
  /** Each `name.attribute` in it. */
  attributes: z.array(z.tuple([z.string(), z.string()])),
  missingModules: z.array(z.string()),
});
export type SkillSource = z.infer<typeof SkillSource>;

const NO_HOST: CellHost = { start() {}, next: async () => null };

/** Parsing a short text takes so little memory that it can wait in the isolate's own. */
const IN_MEMORY: SwapSpace = {
  put(parts) {
    const copies = Array.from(parts, (part) => new Uint8Array(part));
    return { stored: async () => {}, read: (apply) => copies.forEach(apply), drop() {} };
  },
};

/** Has Python's own parser read a skill, without running it. */
export async function readSkill(
  name: string,
  source: string,
): Promise<SkillSource | { error: string }> {
  const values = [name, source.replace(/^\uFEFF/, "")].map((text) => JSON.stringify(text));
  const code = `from _baton.skill_source import read\nfinal_answer(read(${values.join(", ")}))`;
  for (let replays = 0; replays < MAX_REPLAYS; replays++) {
    const result = await runCell({
      ...{ code, bindings: {}, variables: null, now: 0, seed: "0".repeat(64) },
      ...{ host: NO_HOST, swapSpace: IN_MEMORY, signal: new AbortController().signal },
    });
    if (result.status === "evicted") continue;
    const answer = result.status === "finished" && result.answer;
    if (!answer) return { error: `Python cannot read it: ${result.output.split("\n")[0]}` };
    return z.union([z.object({ error: z.string() }), SkillSource]).parse(answer.value);
  }
  return { error: "Python is too busy to read it. Send it again" };
}
