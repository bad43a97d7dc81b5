import type { EventBody } from "../../api/events.ts";
import type { OfferedTool } from "../../loader/text/offer.ts";
import type { FunctionDefinition, Message } from "../../models/chat.ts";
import { estimateTokens } from "../../models/tokens.ts";
import type { ConversationChange, Journal, SystemPrompt } from "./journal.ts";

/**
 * What the policy has seen: a view of the journal since the last compaction, which starts it
 * afresh. So reading it costs no more in a long session than in a short one.
 */
export class Conversation {
  system: SystemPrompt | null = null;
  messages: Message[] = [];
  /** Where the latest task is in `messages`. A compaction puts it first. */
  taskAt = 0;
  /** An estimate for the whole prompt. */
  tokens = 0;
  shown = new Set<string>();
  functions: FunctionDefinition[] | undefined;
  /** The tools that were shown unasked, by what Python calls them. */
  readonly offered = new Map<string, OfferedTool>();
  /** The date that the model was last given. */
  today: string | undefined;
  /** The loaded tools, by server. */
  readonly loaded = new Map<string, Set<string>>();

  constructor(journal: Journal) {
    const past = journal.changes(journal.lastSeqOf("context.compacted") ?? 1, [
      "context.compacted",
      "server.loaded",
      "tools.loaded",
    ]);
    for (const { event, change } of past) this.#apply(event, change);
    journal.listen((event, entry) => this.#apply(event, entry.conversation));
  }

  get prompt(): Message[] {
    return [...(this.system?.messages ?? []), ...this.messages];
  }

  #apply(event?: EventBody, change: ConversationChange = {}): void {
    if (event?.type === "context.compacted") {
      this.tokens -= estimateTokens(this.messages);
      this.messages = [];
      this.taskAt = 0;
      this.loaded.clear();
      this.functions = undefined;
    }
    if (event?.type === "server.loaded" || event?.type === "tools.loaded") {
      const tools = this.loaded.get(event.server) ?? new Set();
      if (event.type === "tools.loaded") for (const tool of event.tools) tools.add(tool);
      this.loaded.set(event.server, tools);
    }
    if (change.system) {
      this.tokens +=
        estimateTokens(change.system.messages) - estimateTokens(this.system?.messages ?? []);
      this.system = change.system;
      this.shown = new Set(change.system.shown);
      this.offered.clear();
    }
    for (const told of [change.system?.told, change.told]) {
      this.today = told?.today ?? this.today;
      for (const tool of told?.tools ?? []) this.offered.set(tool.callee, tool);
    }
    this.functions = change.functions ?? this.functions;
    for (const server of change.shown ?? []) this.shown.add(server);
    for (const message of change.add ?? []) this.messages.push(message);
    if (change.opensTask) this.taskAt = this.messages.length - 1;
    this.tokens += estimateTokens(change.add ?? []);
  }
}
