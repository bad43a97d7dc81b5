import { createHash } from "node:crypto";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Call } from "../../runs/call.ts";
import type { Mark } from "../../runs/journal.ts";
import type { RunRecord } from "../../runs/run-record.ts";
import { looksLikeError } from "./error-text.ts";

/** The code of the `tool.rejected` event for a call that got an earlier call's result. */
export const REPEATED_CALL = "repeated_call";

/** A call that returned a value. */
export interface Result {
  /** Of the event that holds the value. */
  seq: number;
  server: string;
  tool: string;
  /** The start of the value, as JSON. */
  preview: string;
  /** The value reads like an error, although the server did not mark it as one. */
  suspect: boolean;
  /** It was not sent in this turn: the value is an earlier call's. */
  reused: boolean;
  /** Both of these read the journal, so they are asked only when needed. */
  value(): Json;
  call(): Call;
}

/** The results that a run's calls have had, turn by turn. It is a view of the journal. */
export class CallLog {
  readonly #record: RunRecord;
  readonly #turns = new Map<number, Result[]>();
  readonly #bySeq = new Map<number, Result>();
  #read = 0;

  constructor(record: RunRecord) {
    this.#record = record;
  }

  of(turn: number): Result[] {
    this.#catchUp();
    return this.#turns.get(turn) ?? [];
  }

  all(): Result[] {
    this.#catchUp();
    return [...this.#bySeq.values()];
  }

  #catchUp(): void {
    for (const mark of this.#record.marks.slice(this.#read)) {
      const turn = turnOf(mark.key ?? "");
      const result = turn ? this.#resultAt(mark) : undefined;
      if (!result) continue;
      if (!result.reused) this.#bySeq.set(result.seq, result);
      const results = this.#turns.get(turn) ?? [];
      results.push(result);
      this.#turns.set(turn, results);
    }
    this.#read = this.#record.marks.length;
  }

  #resultAt({ type, seq, key }: Mark): Result | undefined {
    const { journal } = this.#record;
    if (type === "tool.rejected" && journal.body<typeof type>(seq).error.code === REPEATED_CALL) {
      const first = this.#bySeq.get(journal.detail<{ repeats: number }>(seq).repeats);
      return first && { ...first, reused: true };
    }
    if (type !== "tool.returned") return undefined;
    const { server, tool, preview } = journal.body<typeof type>(seq);
    if (preview === undefined) return undefined;
    return {
      ...{ seq, server, tool, preview },
      suspect: looksLikeError(preview),
      reused: false,
      value: () => journal.detail<{ value: Json }>(seq).value,
      call: () => journal.detail<Call>((this.#record.find(`${key} sent 0`) as Mark).seq),
    };
  }
}

/** The turn that a key in the journal belongs to, or 0. */
export function turnOf(key: string): number {
  return Number(/^turn (\d+) /.exec(key)?.[1] ?? 0);
}

/** The same for two calls of one tool with the same arguments, in whatever order. */
export function identityOf(server: string, tool: string, values: JsonObject): string {
  const sorted = Object.entries(values).sort(([left], [right]) => (left < right ? -1 : 1));
  return createHash("sha256")
    .update(JSON.stringify([server, tool, sorted]))
    .digest("base64");
}
