import type { StoredEntry } from "../../runs/journal/journal.ts";
import { callBegunBy } from "../../runs/journal/keys.ts";
import type { RunView } from "../../runs/journal/run-record.ts";
import { changeAt } from "../../runs/views/changes.ts";
import { turnOf } from "../keys.ts";
import { identityOf, mayWrite } from "./call-log.ts";
import { actionIn } from "./repeats.ts";

/** Code with these can give the same charge a new key or time whenever it runs. */
const FRESH_VALUES = /uuid\d\(|\b(?:random|secrets)\.|\b(?:now|utcnow|time|time_ns)\(\)/;

/** Notices, at every prompt version, a turn whose changes are all that an earlier turn changed. */
export class Reruns {
  readonly #record: RunView;
  readonly #turns = [0];
  /** How often each set of changes has been made, since the last set that was new. */
  readonly #times = new Map<string, number>();
  #read = 0;

  constructor(record: RunView) {
    this.#record = record;
  }

  /** How often the changes of a turn whose calls have ended were made before, with nothing new between. */
  of(turn: number): number {
    while (this.#turns.length <= turn) this.#turns.push(this.#count(this.#turns.length));
    return this.#turns[turn] ?? 0;
  }

  #count(turn: number): number {
    const changes = this.#changesOf(turn);
    if (!changes) return 0;
    const before = this.#times.get(changes);
    // After something new, an old step such as a commit may be due again.
    if (before === undefined) for (const old of this.#times.keys()) this.#times.set(old, 0);
    this.#times.set(changes, (before ?? 0) + 1);
    return before ?? 0;
  }

  /** The same text for two turns that did the same. Undefined if a turn is safe to repeat. */
  #changesOf(turn: number): string | undefined {
    const record = this.#record;
    const action = actionIn(record, turn) ?? "";
    const isFresh = FRESH_VALUES.test(action);
    const changes: string[] = [];
    const reads: string[] = [];
    for (const entry of this.#sentIn(turn)) {
      const { tool, arguments: values } = entry.detail;
      if (!mayWrite(tool)) reads.push(isFresh ? this.#resultOf(entry) : "");
      else if (!tool.repeatable && changeAt(record, entry)) {
        changes.push(identityOf(tool.server, tool.name, isFresh ? {} : values));
      }
    }
    if (changes.length === 0) return undefined;
    // Arguments that are new each time prove nothing, so the code and what it read stand for them.
    const basis = isFresh ? [action, ...reads.sort()] : [];
    return identityOf("", "", { changes: changes.sort(), basis });
  }

  #resultOf(sent: StoredEntry): string {
    const key = callBegunBy(sent);
    const end = key && this.#record.find(key)?.event;
    return (end?.type === "tool.returned" && end.preview) || "";
  }

  /** Turns are asked for in order. */
  *#sentIn(turn: number): Generator<StoredEntry<"tool.called">> {
    const { entries } = this.#record;
    for (let entry = entries[this.#read]; entry; entry = entries[++this.#read]) {
      if (turnOf(entry.key) > turn) return;
      if (entry.type === "tool.called") yield entry;
    }
  }
}
