import type { Transcript } from "../../api/grades.ts";
import type { FunctionDefinition, Message } from "../../models/chat.ts";
import type { RunRecord } from "../journal/run-record.ts";
import { agentOf } from "../journal/run-store.ts";

type Conversations = { messages: Message[]; replies: number[]; functions?: FunctionDefinition[] }[];

/** All that a run's policy was sent and wrote. A compaction ends one conversation and begins another. */
export function transcriptOf(record: RunRecord): Transcript {
  const all =
    agentOf(record.settings)?.kind === "conductor" ? [ofConductor(record)] : ofToolAgent(record);
  const data = all
    .filter(({ replies }) => replies.length > 0)
    .map(({ messages, replies, functions }) => ({
      messages: messages.slice(0, (replies.at(-1) ?? 0) + 1).map(chatMessage),
      replies,
      tools: functions?.map((definition) => ({ type: "function", function: { ...definition } })),
    }));
  return { data, next: null };
}

function ofToolAgent({ id, journal, firstSeq, entries, settings }: RunRecord): Conversations {
  const agent = agentOf(settings);
  const native = agent?.kind === "tools" && agent.calling === "json";
  const all: Conversations = [];
  let system: Message[] = [];
  let messages: Message[] = [];
  let replies: number[] = [];
  let functions: FunctionDefinition[] | undefined;
  const close = () => all.push({ messages: [...system, ...messages], replies, functions });
  for (const entry of journal.promptEntries(firstSeq, entries.at(-1)?.seq)) {
    if (entry.type === "context.compacted" && entry.seq >= firstSeq) {
      close();
      [messages, replies] = [[], []];
    }
    const change = entry.conversation;
    system = change?.system?.messages ?? system;
    if (native) functions = change?.functions ?? functions;
    if (entry.type === "model.replied" && entry.run === id)
      replies.push(system.length + messages.length);
    for (const message of change?.add ?? []) messages.push(message);
  }
  close();
  return all;
}

function ofConductor({ entries }: RunRecord): Conversations[number] {
  const messages: Message[] = [];
  const replies: number[] = [];
  for (const entry of entries) {
    if (entry.type === "round.started" || entry.type === "workflow.rejected") {
      messages.push(...entry.event.messages);
    }
    // A worker's reply is recorded as its output, and only the policy's as a message.
    const reply = entry.type === "model.replied" && entry.detail.message;
    if (reply) replies.push(messages.push(reply) - 1);
  }
  return { messages, replies };
}

function chatMessage(message: Message): Transcript["data"][number]["messages"][number] {
  if (message.role !== "assistant") {
    const { files: _, ...text } = message;
    return text;
  }
  const tool_calls = message.tool_calls?.map(({ id, ...called }) => ({
    id,
    type: "function",
    function: called,
  }));
  return { role: "assistant", content: message.content, tool_calls };
}
