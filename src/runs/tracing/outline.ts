import type { ErrorBody } from "../../api/errors.ts";
import type { RunPosition } from "../../api/event-type.ts";
import type { StoredEntry } from "../journal/journal.ts";
import { answerKey, callBegunBy, waitIdAt } from "../journal/keys.ts";
import type { RunView } from "../journal/run-record.ts";

const EVENTS_PER_SPAN = 128;
const ENDPOINT_FAULTS = ["endpoint_unavailable", "endpoint_rejected"];

/** Which entries of the journal make one span. `spans.ts` turns it into the span. */
export interface SpanOutline {
  kind: "run" | "step" | "chat" | "cell" | "tool" | "wait";
  /** Unique in its run. The run's own is empty. */
  name: string;
  parent?: SpanOutline;
  /** No entry marks the start of a chat, so its `first` is the entry before it in its run or step. */
  first: StoredEntry;
  /** The entry that ends it, or the run's last if the run ended first. */
  last: StoredEntry;
  /** What else happened in it, which has no span of its own. */
  events: StoredEntry[];
  droppedEvents: number;
  /** The endpoint of a chat that left no entry of its own, or the one that a run or step asks next. */
  endpoint?: string;
  /** In a run or a step, the `model.retrying` entries of the chat that is under way. */
  retries: StoredEntry[];
}

/**
 * The spans of a run that have ended, in the order of their ends. Later entries only add to the
 * list, so a count says which were sent. It reads few entries' bodies, since each wait repeats it.
 */
export function endedSpansOf({ entries, settings: { job } }: RunView): SpanOutline[] {
  const [queued, ...rest] = entries;
  if (!queued) return [];
  const outliner = new Outliner(queued, job.kind === "agent" ? job.agent.model : undefined);
  for (const entry of rest) outliner.read(entry);
  return outliner.ended;
}

/** A key without its last word, which names the step that it is inside. */
const outerOf = (key: string) => key.slice(0, Math.max(0, key.lastIndexOf(" ")));

class Outliner {
  readonly ended: SpanOutline[] = [];
  readonly #open = new Map<string, SpanOutline>();
  readonly #steps = new Map<string, SpanOutline>();
  readonly #run: SpanOutline;

  constructor(queued: StoredEntry, endpoint: string | undefined) {
    this.#run = { ...newOutline("run", "", queued), endpoint };
  }

  read(entry: StoredEntry): void {
    const key = entry.key ?? "";
    const around = this.#around(key);
    switch (entry.type) {
      case "cell.started":
        this.#begin("cell", key, entry, around);
        break;
      case "cell.finished":
        // A native call of a skill has its cell inside it.
        this.#end(this.#open.get(`${key} cell`) ?? around, entry);
        break;
      case "tool.called":
        this.#begin("tool", callBegunBy(entry) ?? key, entry, around);
        break;
      case "setup.called":
      case "verify.called":
        this.#begin("tool", outerOf(key), entry, around);
        break;
      case "tool.returned":
      case "tool.rejected":
      case "setup.returned":
      case "verify.returned":
        this.#end(
          this.#open.get(key) ?? this.#begin("tool", entry.key ?? `${entry.seq}`, entry, around),
          entry,
        );
        break;
      case "wait.started":
        this.#begin("wait", answerKey(waitIdAt(entry.seq)), entry, around);
        break;
      case "wait.ended":
        this.#end(this.#open.get(key), entry);
        break;
      case "step.started": {
        const step = this.#begin("step", outerOf(key), entry, this.#run);
        step.endpoint = entry.event.model;
        this.#steps.set(placeOf(entry.event), step);
        break;
      }
      case "step.failed":
      case "step.finished":
        this.#endStep(entry);
        break;
      case "model.retrying":
        this.#ownerOf(entry.event).retries.push(entry);
        return;
      case "model.replied":
      case "model.abandoned":
      case "model.fell_back":
      case "judge.replied":
        this.#chat(entry);
        break;
      case "run.completed":
      case "run.failed":
      case "run.cancelled":
        this.#endRun(entry);
        break;
      case "run.escalated":
        this.#run.endpoint = entry.event.model;
        note(this.#run, entry);
        break;
      case "run.started":
      case "context.compacted":
      case "tools.searched":
      case "server.loaded":
      case "tools.loaded":
      case "built_in.called":
      case "skill.called":
      case "skill.returned":
      case "tool.paused":
      case "tool.resumed":
      case "workflow.planned":
      case "workflow.rejected":
        note(around, entry);
        break;
    }
    this.#run.last = entry;
  }

  /** The innermost open span that a key belongs to. */
  #around(key: string): SpanOutline {
    for (let outer = key; outer; outer = outerOf(outer)) {
      const open = this.#open.get(outer);
      if (open) return open;
    }
    return this.#run;
  }

  #begin(
    kind: SpanOutline["kind"],
    name: string,
    first: StoredEntry,
    parent: SpanOutline,
  ): SpanOutline {
    const begun = { ...newOutline(kind, name, first), parent };
    this.#open.set(name, begun);
    return begun;
  }

  #end(open: SpanOutline | undefined, last: StoredEntry): void {
    if (!open || !this.#open.delete(open.name)) return;
    open.last = last;
    this.ended.push(open);
  }

  #ownerOf(position: RunPosition): SpanOutline {
    return this.#steps.get(placeOf(position)) ?? this.#run;
  }

  #chat(entry: StoredEntry<`model.${"replied" | "abandoned" | "fell_back"}` | "judge.replied">) {
    const inStep = this.#steps.size > 0 && entry.type !== "judge.replied";
    const owner = inStep ? this.#ownerOf(entry.event) : this.#run;
    if (entry.type === "model.fell_back") {
      owner.endpoint = entry.event.endpoint;
      this.#failChat(owner, entry, entry.event.error);
      owner.endpoint = entry.event.next;
      note(owner, entry);
    } else this.#addChat(owner, entry);
    owner.last = entry;
  }

  #addChat(parent: SpanOutline, last: StoredEntry, endpoint?: string): void {
    const chat = { ...newOutline("chat", `chat ${last.seq}`, parent.last), parent, last, endpoint };
    for (const retry of parent.retries.splice(0)) note(chat, retry);
    this.ended.push(chat);
  }

  /** A refused request leaves no entry, so its span ends at the fallback or failure that it caused. */
  #failChat(owner: SpanOutline, last: StoredEntry, { code }: ErrorBody): void {
    const hasSpan = owner.last.type === "model.abandoned" && owner.retries.length === 0;
    if (owner.endpoint && !hasSpan && ENDPOINT_FAULTS.includes(code)) {
      this.#addChat(owner, last, owner.endpoint);
    }
  }

  #endStep(entry: StoredEntry<"step.failed" | "step.finished">): void {
    const { event } = entry;
    const step = this.#steps.get(placeOf(event));
    this.#steps.delete(placeOf(event));
    if (step && event.error) this.#failChat(step, entry, event.error);
    const isAgreed = event.type === "step.finished" && event.agreed;
    this.#end(isAgreed ? this.#begin("step", `${entry.key}`, entry, this.#run) : step, entry);
  }

  #endRun(entry: StoredEntry): void {
    if (entry.type === "run.failed") this.#failChat(this.#run, entry, entry.event.error);
    for (const open of [...this.#open.values()].reverse()) this.#end(open, entry);
    this.ended.push(this.#run);
  }
}

const placeOf = ({ round, step }: RunPosition) => `${round} ${step}`;

function newOutline(kind: SpanOutline["kind"], name: string, first: StoredEntry): SpanOutline {
  return { kind, name, first, last: first, events: [], droppedEvents: 0, retries: [] };
}

function note(open: SpanOutline, entry: StoredEntry): void {
  if (open.events.length < EVENTS_PER_SPAN) open.events.push(entry);
  else open.droppedEvents++;
}
