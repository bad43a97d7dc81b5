import { parseExact } from "../../api/exact-json.ts";
import { redact } from "../../api/redaction.ts";
import { clipMiddle, textOf } from "../../api/text.ts";
import type { Message } from "../../models/chat.ts";
import type { StoredEntry } from "../journal/journal.ts";
import type { RunRecord } from "../journal/run-record.ts";
import { agentOf } from "../journal/run-store.ts";

const CONTENT_CHARACTERS = { text: 8_000, messages: 32_000 } as const;

/** What a run's spans may show with `content: true`: with no secret, and of a limited size. */
export class Content {
  readonly #record: RunRecord;
  readonly #secrets: string[];
  /** The entries that add to the policy's prompt and have not been read yet, the latest first. */
  #unread: StoredEntry[] | undefined;
  /** Each message is JSON, so that one which is in many prompts is redacted once. */
  #system: string[] = [];
  #messages: string[] = [];

  constructor(record: RunRecord, secrets: string[]) {
    this.#record = record;
    this.#secrets = secrets;
  }

  text(value: unknown): string | undefined {
    if (value === undefined) return undefined;
    return clipMiddle(redact(textOf(value), this.#secrets), CONTENT_CHARACTERS.text);
  }

  /** In the JSON of `gen_ai.input.messages`. */
  input(messages: Message[]): string {
    return listOf(latestThatFit(messages.map((message) => this.#json(message))));
  }

  /** In the JSON of `gen_ai.output.messages`. */
  output(message: Message, finish_reason: string, reasoning?: string): string {
    const thought = reasoning ? [{ type: "reasoning", content: this.text(reasoning) }] : [];
    const parts = [...thought, ...this.#parts(message)];
    return JSON.stringify([{ role: "assistant", parts, finish_reason }]);
  }

  /** What the run's own model was sent for the reply at `seq`. Ask in the journal's order. */
  promptBefore(seq: number): string {
    this.#unread ??= this.#promptEntries().toReversed();
    for (let next = this.#unread.at(-1); next && next.seq < seq; next = this.#unread.at(-1)) {
      this.#unread.pop();
      this.#read(next);
    }
    return listOf([...this.#system, ...latestThatFit(this.#messages)]);
  }

  get #isConductor(): boolean {
    return agentOf(this.#record.settings)?.kind === "conductor";
  }

  #promptEntries(): StoredEntry[] {
    const { journal, firstSeq, entries } = this.#record;
    return this.#isConductor ? entries : journal.promptEntries(firstSeq, entries.at(-1)?.seq);
  }

  #read(entry: StoredEntry): void {
    const change = this.#isConductor ? { add: addedByConductor(entry) } : entry.conversation;
    if (entry.type === "context.compacted") this.#messages = [];
    // The worked examples that follow the system message are left out.
    if (change?.system)
      this.#system = change.system.messages.slice(0, 1).map((one) => this.#json(one));
    for (const message of change?.add ?? []) this.#messages.push(this.#json(message));
  }

  #json(message: Message): string {
    return JSON.stringify({ role: message.role, parts: this.#parts(message) });
  }

  #parts(message: Message): object[] {
    const content = this.text(message.content);
    if (message.role === "tool") {
      return [
        { type: "tool_call_response", id: this.text(message.tool_call_id), response: content },
      ];
    }
    const calls = (message.role === "assistant" && message.tool_calls) || [];
    const parts = calls.map((call) => ({
      type: "tool_call",
      id: this.text(call.id),
      name: this.text(call.name),
      arguments: parsedIfWhole(this.text(call.arguments) ?? ""),
    }));
    return [...(content ? [{ type: "text", content }] : []), ...latestThatFit(parts)];
  }
}

function addedByConductor(entry: StoredEntry): Message[] {
  if (entry.type === "round.started" || entry.type === "workflow.rejected") {
    return entry.event.messages;
  }
  return entry.type === "model.replied" && entry.detail.message ? [entry.detail.message] : [];
}

/** The last is always among them. */
function latestThatFit<Item>(items: Item[]): Item[] {
  let room: number = CONTENT_CHARACTERS.messages;
  const overflow = items.findLastIndex((item) => {
    room -= textOf(item).length;
    return room < 0;
  });
  return items.slice(Math.min(overflow + 1, items.length - 1));
}

const listOf = (items: string[]) => `[${items.join(",")}]`;

function parsedIfWhole(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return text;
  }
}
