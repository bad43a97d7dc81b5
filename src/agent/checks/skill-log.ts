import type { Json } from "../../api/json.ts";
import type { StoredEntry } from "../../runs/journal/journal.ts";
import type { SkillBegun, SkillEnded } from "../keys.ts";

/** One call of a skill. `Result` is what the log of calls keeps of a tool call. */
export interface SkillCall<Result> {
  name: string;
  turn: number;
  /** The same for the same arguments. Absent if they were too large to compare. */
  identity?: string;
  /** It was not run, and got the result of an earlier call. */
  repeated: boolean;
  /** The tools that it called with success, and that may change something. */
  changes: string[];
  /** Once it has returned. A large value is left out. */
  result?: { value?: Json };
  /** What its tool calls returned. */
  results: Result[];
  /** How many of those had come by its last change, if it made or may have made one. */
  settled?: number;
  /** If it is another try at a call that broke off: what that had got by its last change. */
  resumes: Result[];
}

const cellOf = (key: string | null) => key?.split(" action ")[0];

const DOCSTRING = /("""|''')[\s\S]*?\1/;

/** The skills that a run has called, and what happened inside each. `CallLog` feeds it. */
export class SkillLog<Result extends { seq: number }> {
  readonly calls: SkillCall<Result>[] = [];
  /** The code of each, without the docstring, whose uses hold other tasks' values. */
  readonly code = new Set<string>();
  readonly #open = new Map<string, SkillCall<Result>>();
  readonly #changingTurns: number[] = [];

  get isRunning(): boolean {
    return this.#open.size > 0;
  }

  note(entry: StoredEntry, turn: number): void {
    // A cell that is stopped ends its skills without a word.
    if (entry.type === "model.replied") this.#open.clear();
    const idOf = (call: number) => `${cellOf(entry.key)} ${call}`;
    if (entry.type === "skill.called") {
      const { name, repeated = false } = entry.event;
      const { call, identity, value } = entry.detail as SkillBegun;
      const resumes = this.#leftBy(identity);
      const logged: SkillCall<Result> = {
        name,
        turn,
        identity,
        repeated,
        changes: [],
        results: [],
        resumes,
      };
      this.calls.push(logged);
      if (repeated) logged.result = { value: value.earlier };
      else this.#open.set(idOf(call), logged);
      if (value.code) this.code.add(value.code.replace(DOCSTRING, ""));
    } else if (entry.type === "skill.returned") {
      const { call, result } = entry.detail as SkillEnded;
      const logged = this.#open.get(idOf(call));
      if (logged) logged.result = result;
      this.#open.delete(idOf(call));
    }
  }

  noteChange(tool: string, turn: number): void {
    if (this.#changingTurns.at(-1) !== turn) this.#changingTurns.push(turn);
    for (const call of this.#open.values()) call.changes.push(tool);
  }

  /** The skills that are under way in the cell of a tool call. */
  around(key: string | null): SkillCall<Result>[] {
    return [...this.#open].flatMap(([id, call]) => (id.startsWith(`${cellOf(key)} `) ? call : []));
  }

  /** `result` is absent if the call got none. */
  noteEnd(key: string | null, result: Result | undefined, mayHaveChanged: boolean): void {
    for (const call of this.around(key)) {
      if (result) call.results.push(result);
      if (mayHaveChanged) call.settled = call.results.length;
    }
  }

  #leftBy(identity: string | undefined): Result[] {
    const last = identity ? this.calls.findLast((call) => call.identity === identity) : undefined;
    if (!last || last.result || this.#open.values().some((call) => call === last)) return [];
    const results = [...last.resumes, ...last.results.slice(0, last.settled ?? 0)];
    return [...new Map(results.map((result) => [result.seq, result])).values()];
  }

  /**
   * The call that this one would only repeat: one that made changes, in the last turn that made any.
   * Run again, "delete the latest email" would find another to delete, so the check of each tool
   * call is not enough. `isRedone` says that a turn is being taken again, whatever else has changed.
   */
  repeatedBy(turn: number, identity: string, isRedone: (turn: number) => boolean) {
    const last = this.#changingTurns.findLast((each) => each < turn);
    if (last === undefined || (this.#changingTurns.at(-1) === turn && !isRedone(last))) return;
    const same = this.calls.filter((call) => call.identity === identity);
    const used = same.filter((call) => call.turn === turn && call.repeated).length;
    return same.filter((call) => call.turn === last && call.result && call.changes.length > 0)[
      used
    ];
  }
}
