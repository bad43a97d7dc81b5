import { createHash } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { JsonObject } from "../../src/api/json.ts";
import { CliError, reasonOf } from "../errors.ts";

export const Usage = z.object({
  prompt_tokens: z.number(),
  completion_tokens: z.number().optional(),
  prompt_tokens_details: z.object({ cached_tokens: z.number().optional() }).nullish(),
});

export const KeptReply = z.object({
  /** The stream's deltas, about one for each token. One that has only text is a string. */
  pieces: z.array(z.union([z.string(), JsonObject])),
  /** Null if the caller hung up first. */
  finish: z.string().nullable(),
  /** An entry for each token, if the request asked for them. */
  logprobs: z.array(JsonObject).optional(),
  usage: Usage.optional(),
  /** How long the real call took. */
  seconds: z.number(),
});
export type KeptReply = z.infer<typeof KeptReply>;

const Entry = z.object({ hash: z.string(), ...KeptReply.shape });
type Entry = z.infer<typeof Entry>;
/** Of every line. */
const START = '{"hash":';

/**
 * A JSON Lines file of a model's replies. It holds a hash of each request and never the request.
 * Lines are only appended, each in one write, so several processes may share a file.
 */
export class ReplyStore {
  readonly #file: string;
  readonly #setting: string;
  readonly #entries = new Map<string, Entry>();
  #bytesRead = 0;
  #endsInMidLine = false;

  /** `setting` is whatever changes the model's replies without being in a request. */
  constructor(file: string, setting = "") {
    this.#file = file;
    this.#setting = setting;
    this.#readNewLines();
  }

  /** Asked before the first reply is paid for. */
  requireWritable(): void {
    try {
      mkdirSync(path.dirname(this.#file), { recursive: true });
      appendFileSync(this.#file, "");
    } catch (error) {
      throw new CliError(`Cannot keep replies in ${this.#file}: ${reasonOf(error)}.`);
    }
    if (!START.startsWith(readFileSync(this.#file).toString("utf8", 0, START.length))) {
      throw new CliError(
        `${this.#file} holds something other than kept replies. Name another file.`,
      );
    }
  }

  find(request: JsonObject): KeptReply | undefined {
    if (!this.#lookUp(request)) this.#readNewLines();
    return this.#lookUp(request);
  }

  keep(request: JsonObject, reply: KeptReply): void {
    const hash = this.#hashOf(request, reply.finish === "length" ? capOf(request) : null);
    const { pieces, finish, logprobs, usage, seconds } = reply;
    const line = JSON.stringify({ hash, pieces, finish, logprobs, usage, seconds });
    this.#readNewLines();
    appendFileSync(this.#file, `${this.#endsInMidLine ? "\n" : ""}${line}\n`);
    this.#readNewLines();
  }

  /** Until the next reply to this request is kept. The file is left as it is. */
  forget(request: JsonObject): void {
    this.#entries.delete(this.#lookUp(request)?.hash ?? "");
  }

  /** A reply that ended short of its cap also answers the same request with any cap that it fits. */
  #lookUp(request: JsonObject): Entry | undefined {
    const cap = capOf(request);
    const short = this.#entries.get(this.#hashOf(request, null));
    if (short && (short.usage?.completion_tokens ?? short.pieces.length) < cap) return short;
    return this.#entries.get(this.#hashOf(request, cap));
  }

  #hashOf(request: JsonObject, cap: number | null): string {
    const { stream, stream_options, max_tokens, max_completion_tokens, ...rest } = request;
    const fields = Object.entries({ ...rest, messages: withNumberedCalls(rest.messages) });
    const sorted = fields.sort(([a], [b]) => (a < b ? -1 : 1));
    const text = JSON.stringify([this.#setting, String(cap), sorted]);
    return createHash("sha256").update(text).digest("hex").slice(0, 32);
  }

  #readNewLines(): void {
    const found = statSync(this.#file, { throwIfNoEntry: false });
    if (!found?.isFile() || found.size === this.#bytesRead) return;
    const bytes = readFileSync(this.#file);
    const end = bytes.lastIndexOf("\n") + 1;
    for (const line of bytes.toString("utf8", this.#bytesRead, end).split("\n")) {
      const entry = entryOf(line);
      if (entry) this.#entries.set(entry.hash, entry);
    }
    this.#bytesRead = end;
    this.#endsInMidLine = end < bytes.length;
  }
}

/** A line that a crash cut short costs one call to the model, so it is no reason to stop. */
function entryOf(line: string): Entry | undefined {
  try {
    return Entry.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

function capOf({ max_completion_tokens, max_tokens }: JsonObject): number {
  return Number(max_completion_tokens ?? max_tokens ?? Number.POSITIVE_INFINITY);
}

/** Endpoints give tool calls random ids. Only which result answers which call matters. */
function withNumberedCalls(messages: unknown): string {
  const numbers = new Map<unknown, number>();
  return JSON.stringify(messages, (key, value) => {
    if (key !== "id" && key !== "tool_call_id") return value;
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return numbers.get(value);
  });
}
