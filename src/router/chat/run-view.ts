import type { ErrorBody } from "../../api/errors.ts";
import { parseExact } from "../../api/exact-json.ts";
import type { Json } from "../../api/json.ts";
import type { RunStatus } from "../../api/runs.ts";
import { textOf } from "../../api/text.ts";
import type { Answer, Wait } from "../../api/waits.ts";
import type { ChatEvent } from "../../runs/views/chat-feed.ts";
import type { Chunk } from "./chunks.ts";
import { Draft } from "./draft.ts";

const UNANSWERED = { expired: "Nobody answered in time.", withdrawn: "It is no longer needed." };

/**
 * One run as an assistant's message: its events go in, and chunks come out. The same stored events
 * always give the same parts, so a message can be continued from any `seq`.
 */
export class RunView {
  status: RunStatus = "queued";
  error: ErrorBody | undefined;
  #chunks: Chunk[] = [];
  readonly #draft = new Draft((chunk) => this.#chunks.push(chunk));
  /** The calls that have a part and no result. */
  readonly #calls = new Set<string>();
  /** The open waits, and the `toolCallId` of each. */
  readonly #waits = new Map<string, { wait: Wait; part: string }>();
  /** In a conductor's run, only this step's text can be the answer. */
  #finalStep: { round: number; step: number } | undefined;
  readonly #fileChunk: (name: string) => Chunk;

  constructor(fileChunk: (name: string) => Chunk) {
    this.#fileChunk = fileChunk;
  }

  take(event: ChatEvent): Chunk[] {
    this.#chunks = [];
    const before = this.status;
    this.#apply(event);
    if ("seq" in event && (this.#chunks.length > 0 || this.status !== before)) {
      const messageMetadata = { seq: event.seq, status: this.status, error: this.error };
      this.#chunks.push({ type: "message-metadata", messageMetadata });
    }
    return this.#chunks;
  }

  #apply(event: ChatEvent): unknown {
    switch (event.type) {
      case "run.started":
      case "run.resumed":
        return this.#become("running");
      case "run.waiting":
        return this.#become("waiting");
      case "run.completed":
        this.#complete(event.output);
        return this.#end("completed", event.written);
      case "run.failed":
      case "run.cancelled":
        this.error = event.error;
        this.#draft.discard();
        return this.#end(event.type === "run.failed" ? "failed" : "cancelled", event.written);

      case "step.started":
        if (event.final) this.#finalStep = event;
        return undefined;
      case "model.delta":
        return this.#mayAnswer(event) && this.#draft.addLive(event);
      case "model.replied":
        return this.#mayAnswer(event) && this.#draft.setReply(event);
      case "prompt.extended":
        return event.objection !== undefined && this.#draft.discard();
      case "cell.started":
        return this.#draft.keep();

      case "tool.called":
        if (this.#calls.has(event.call_id)) return undefined;
        return this.#addCall(event.call_id, event, event.arguments ?? valueIn(event.preview));
      case "tool.returned":
        if (event.error) return this.#fail(event.call_id, event.error.message);
        return this.#succeed(event.call_id, event.value ?? valueIn(event.preview));
      case "wait.started":
        return this.#ask(event.wait);
      case "wait.ended":
        return this.#answer(event.id, event.answer);
      default:
        return undefined;
    }
  }

  #become(status: RunStatus): void {
    this.status = status;
  }

  #mayAnswer({ round, step }: { round?: number; step?: number }): boolean {
    const final = this.#finalStep;
    return round === undefined || (round === final?.round && step === final.step);
  }

  #complete(output: Json): void {
    this.#draft.setAnswer(textOf(output));
    if (typeof output !== "string") this.#chunks.push({ type: "data-output", data: output });
  }

  #end(status: RunStatus, files: string[] = []): void {
    for (const id of this.#waits.keys()) this.#answer(id, { outcome: "withdrawn" });
    for (const id of this.#calls) this.#fail(id, "The run ended before this call had a result.");
    // A part cannot be taken back, so a file is named only once nothing can delete it.
    for (const name of files) this.#chunks.push(this.#fileChunk(name));
    this.#become(status);
  }

  /** A call is a part of the type `dynamic-tool`, so no tool's name can pass for a wait's. */
  #addCall(toolCallId: string, { server, tool }: { server: string; tool: string }, input: Json) {
    const call = { toolName: `${server}/${tool}`, dynamic: true, providerExecuted: true } as const;
    this.#addPart({ type: "tool-input-available", toolCallId, input, ...call });
  }

  #addPart(chunk: Chunk & { type: "tool-input-available" }): void {
    // A conductor's draft is an earlier round's answer, which this round is replacing.
    if (this.#finalStep) this.#draft.discard();
    this.#draft.keep();
    this.#calls.add(chunk.toolCallId);
    this.#chunks.push(chunk);
  }

  #ask(wait: Wait): void {
    if (wait.kind === "reply") return;
    // A worker's calls are in its own journal, and their ids may be those of another worker's.
    const part = (wait.kind === "approval" && !wait.worker && wait.call_id) || wait.id;
    this.#waits.set(wait.id, { wait, part });
    if (wait.kind === "approval") {
      this.#addCall(part, wait, wait.arguments);
      this.#chunks.push({ type: "tool-approval-request", toolCallId: part, approvalId: wait.id });
      return;
    }
    const { id: _, kind: toolName, ...input } = wait;
    const asked = { toolCallId: part, toolName, input, providerExecuted: false };
    this.#addPart({ type: "tool-input-available", ...asked });
  }

  #answer(id: string, answer: Answer): unknown {
    const { wait, part } = this.#waits.get(id) ?? {};
    if (!wait || !part) return undefined;
    this.#waits.delete(id);
    const refusal = refusalIn(answer);
    if (wait.kind !== "approval") {
      if (refusal !== undefined) return this.#fail(part, refusal || "Declined.");
      return this.#succeed(part, "reply" in answer ? answer.reply : contentOf(answer));
    }
    const response = {
      approvalId: id,
      approved: refusal === undefined,
      reason: refusal || undefined,
    };
    this.#chunks.push({ type: "tool-approval-response", ...response });
    if (response.approved) return part === id && this.#succeed(part, { approved: true });
    this.#calls.delete(part);
    return this.#chunks.push({ type: "tool-output-denied", toolCallId: part });
  }

  // An answered wait becomes `providerExecuted`, or `useChat` would send its answer for ever.

  #succeed(toolCallId: string, output: unknown): void {
    if (!this.#calls.delete(toolCallId)) return;
    this.#chunks.push({
      type: "tool-output-available",
      toolCallId,
      output,
      providerExecuted: true,
    });
  }

  #fail(toolCallId: string, errorText: string): void {
    if (!this.#calls.delete(toolCallId)) return;
    this.#chunks.push({ type: "tool-output-error", toolCallId, errorText, providerExecuted: true });
  }
}

/** A preview is the value's JSON, unless it was clipped. */
function valueIn(preview = "null"): Json {
  return preview.endsWith("…") ? { clipped: true, preview } : parseExact(preview);
}

const contentOf = (answer: Answer) => ("content" in answer && answer.content) || {};

/** Undefined if the wait got what it asked for. */
function refusalIn(answer: Answer): string | undefined {
  if (answer.outcome === "denied") return answer.reason ?? "";
  if (answer.outcome === "expired" || answer.outcome === "withdrawn") {
    return UNANSWERED[answer.outcome];
  }
  return undefined;
}
