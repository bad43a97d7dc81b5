import { cardOf } from "../../loader/library/library.ts";
import type { Message } from "../../models/chat.ts";
import { estimateTokens } from "../../models/tokens.ts";
import { type AgentContext, policyEndpoint } from "../context.ts";
import { LIBRARY_KEY, type LibraryOffer } from "../keys.ts";
import { turnsOf } from "./example-turns.ts";

/** Of the context, what examples may take. */
const EXAMPLES_SHARE = 0.25;

/** Settles which skills and examples go with the run's task. Undefined if the agent has none. */
export async function offerLibrary(context: AgentContext): Promise<LibraryOffer | undefined> {
  const { effects, library } = context;
  if (!library.exists) return undefined;
  const { detail } = await effects.step(LIBRARY_KEY, async () => {
    const { revision, close, ...nearest } = await library.nearest();
    const skills = [...nearest.skills];
    const shown: { name: string; turns: Message[]; tools: LibraryOffer["tools"] }[] = [];
    let room = policyEndpoint(context).context_tokens * EXAMPLES_SHARE;
    for (const example of nearest.examples) {
      const turns = await turnsOf(context, example);
      if (!turns || estimateTokens(turns) > room) continue;
      room -= estimateTokens(turns);
      // The nearest comes last, next to the task, where a small model attends most.
      shown.unshift({ ...example, turns });
      // A model that follows the example needs the skills that it calls.
      for (const name of await library.namedIn(example.cells.join("\n"))) {
        const skill = skills.every((card) => card.name !== name) && (await library.skill(name));
        if (skill) skills.push(cardOf(skill));
      }
    }
    const turns = shown.flatMap((example) => example.turns);
    const tools = shown.flatMap((example) => example.tools);
    const examples = shown.map(({ name }) => name).reverse();
    return {
      event: { type: "skills.offered", skills: skills.map(({ name }) => name), examples },
      detail: { revision, close, skills, turns, tools },
    };
  });
  return detail;
}
