import type { Page } from "../../api/json.ts";
import type { UiMessage } from "../../api/ui-messages.ts";
import type { Chat } from "./chat.ts";
import { MessageBuilder } from "./chunks.ts";
import { filePart } from "./files.ts";
import { messageIdOf, stemOf } from "./ids.ts";
import { RunView } from "./run-view.ts";

const PAGE_CHARACTERS = 4 * 2 ** 20;

/** The messages of the last `limit` runs before the run `before`, oldest first. */
export async function historyOf(chat: Chat, limit: number, before?: string) {
  const runs = await chat.session.latestRuns(limit + 1, before);
  const page: Page<UiMessage> = { data: [], next: null };
  let [later, characters] = [before ?? "", 0];
  for (const [at, run] of runs.entries()) {
    if (at === limit || characters > PAGE_CHARACTERS) return { ...page, next: later };
    // A run that was edited or regenerated has left the chat.
    if (stemOf(run) !== stemOf(later)) {
      const messages = await messagesOf(chat, run);
      page.data.unshift(...messages);
      characters += JSON.stringify(messages).length;
    }
    later = run;
  }
  return page;
}

async function messagesOf(chat: Chat, run: string): Promise<UiMessage[]> {
  const asked: UiMessage = { id: messageIdOf(run), role: "user", parts: [] };
  const view = new RunView((name) => filePart(chat, name));
  const answer = new MessageBuilder(run);
  for await (const event of chat.events(run, false)) {
    if (event?.type === "run.queued") {
      for (const { name, content_type } of event.attached ?? []) {
        asked.parts.push({ ...filePart(chat, name, content_type), filename: name });
      }
      if (event.input) asked.parts.push({ type: "text", text: event.input });
    }
    for (const chunk of event ? view.take(event) : []) answer.add(chunk);
  }
  return [asked, answer.message];
}
