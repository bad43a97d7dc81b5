import { paragraphs } from "../api/text.ts";
import { isImage } from "../runs/files/images.ts";
import type { ConductorContext } from "./context.ts";

/** More than any text has, so that it is the briefing that clips. */
const CHARACTERS_PER_TOKEN = 4;

/** For the policy, which has only to know that they are there. Empty if there are none. */
export function attachmentList({ effects, prompts }: ConductorContext): string {
  return prompts.files.listing(effects.files.attached, []);
}

/** For a worker that is a plain model, and so can open nothing: as much text as `tokens` could hold. */
export async function attachmentTexts({ effects, prompts }: ConductorContext, tokens: number) {
  const files = effects.files.forWorkers().filter((file) => !isImage(file));
  const characters = Math.ceil((tokens * CHARACTERS_PER_TOKEN) / files.length);
  const texts: string[] = [];
  for (const file of files) {
    const read = await effects.files.text(file, characters + 1);
    const text = "text" in read ? read.text : `[${read.error}]`;
    const cut = text.length > characters ? prompts.files.cutShort : undefined;
    texts.push(prompts.files.contents(file.name, paragraphs(text.slice(0, characters), cut)));
  }
  return texts;
}
