import { clipEnd } from "../../api/text.ts";
import type { SkillCard } from "../../loader/library/library.ts";
import type { FunctionDefinition, Message } from "../../models/chat.ts";
import type { AgentContext } from "../context.ts";
import { LIBRARY_KEY } from "../keys.ts";

/** Skills as Python signatures, each with its use. The nearest comes last. */
export function signaturesOf({ prompts: { library } }: AgentContext, skills: SkillCard[]): string {
  return skills
    .toReversed()
    .flatMap((card) => [library.skill(card), ...(card.use ? [library.use(card.use)] : [])])
    .join("\n");
}

/** Finds skills for `search_tools`, and gives the text to show of them. */
export async function searchSkills(context: AgentContext, query: string): Promise<string> {
  const { effects, library, mode, prompts } = context;
  const skills = await library.search(query);
  if (skills.length === 0) return "";
  const names = skills.map(({ name }) => name);
  effects.emit({
    event: { type: "skills.offered", skills: names, examples: [] },
    detail: { skills },
  });
  if (mode.calling === "code") return signaturesOf(context, skills);
  return skills.map(prompts.library.skill).join("\n");
}

/** The texts of the prompt without examples and uses, whose values belong to other tasks. */
export function withoutSamples(context: AgentContext, messages: Message[]): string[] {
  const { effects, library, prompts } = context;
  const end = effects.conversation.system?.messages.length ?? 0;
  const start = end - (effects.record.find(LIBRARY_KEY)?.detail.turns.length ?? 0);
  const uses = library.cards.flatMap(({ use }) => (use ? prompts.library.use(use) : []));
  return messages
    .toSpliced(start, end - start)
    .map(({ content }) => uses.reduce((text, use) => text.replaceAll(use, ""), content));
}

export function definitionOf({ prompts }: AgentContext, card: SkillCard): FunctionDefinition {
  const { name, description, parameters, use } = card;
  const properties = parameters.map(({ name, type }) => [
    name,
    // One array without `items` makes OpenAI refuse the whole request.
    { ...(type && { type }), ...(type === "array" && { items: {} }) },
  ]);
  return {
    name,
    // OpenAI allows 1,024 characters.
    description: clipEnd(description + (use ? prompts.library.nativeUse(use) : ""), 1_000),
    parameters: {
      type: "object",
      properties: Object.fromEntries(properties),
      required: parameters.filter(({ required }) => required).map(({ name }) => name),
    },
  };
}
