import { createHash } from "node:crypto";
import type { Message } from "../models/chat.ts";
import type { ConversationChange } from "../runs/conversation.ts";
import type { AgentContext } from "./context.ts";

/** With the rest of the system prompt, under 6,000 bytes at any size of catalog. */
const INDEX_BYTES = { plain: 3500, withExamples: 1500 };
const LATER_INDEX_BYTES = 800;

/** Adds the run's task to the conversation, and a system prompt if it needs a new one. */
export function openTask(context: AgentContext): Promise<void> {
  return context.effects.once("task", async () => {
    const change = await renderTask(context);
    const add = [...closeUnfinished(context), ...(change.add ?? [])];
    return { event: { type: "prompt.extended", turn: 1 }, conversation: { ...change, add } };
  });
}

async function renderTask(context: AgentContext): Promise<ConversationChange> {
  const { effects, agent, prompts } = context;
  const { conversation, input, settings } = effects;
  const loader = await context.loader();
  const match = agent.examples ? await loader.likeliestServer(input) : undefined;
  const task = (text: string): Message[] => [
    { role: "user", content: match === undefined ? text : prompts.taskWithMatch(text, match) },
  ];
  const fingerprint = createHash("sha256")
    .update(JSON.stringify([agent, settings.catalogVersion]))
    .digest("base64url");

  if (conversation.system?.fingerprint !== fingerprint) {
    const { text, shown, complete } =
      agent.loading === "eager"
        ? { text: (await loader.everything()).text, shown: [], complete: true }
        : await loader.index(input, {
            bytes: INDEX_BYTES[agent.examples ? "withExamples" : "plain"],
          });
    const system = { messages: prompts.system(agent, text), fingerprint, shown, complete };
    return { system, add: task(input) };
  }
  if (conversation.system.complete) return { add: task(input) };
  const except = [...conversation.shown];
  const { text, shown } = await loader.index(input, { bytes: LATER_INDEX_BYTES, except });
  return { shown, add: task(text ? prompts.taskWithServers(input, text) : input) };
}

/** Endpoints refuse tool calls with no results, and some refuse two user messages in a row. */
function closeUnfinished({ effects, prompts }: AgentContext): Message[] {
  const last = effects.conversation.messages.at(-1);
  if (!last || (last.role === "assistant" && !last.tool_calls?.length)) return [];
  const calls = last.role === "assistant" ? (last.tool_calls ?? []) : [];
  return [
    ...calls.map(
      ({ id }): Message => ({ role: "tool", tool_call_id: id, content: prompts.interruptedCall }),
    ),
    { role: "assistant", content: prompts.unfinished },
  ];
}
