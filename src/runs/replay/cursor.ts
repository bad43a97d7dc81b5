import type { Action, CallAction } from "../journal/actions.ts";

/** A read whose recorded result is from the other side of a change on its server. */
export interface MisplacedRead {
  read: CallAction;
  change: CallAction;
  /** When the candidate made the read. The past run did the opposite. */
  when: "before" | "after";
}

const wasSent = (action: Action): action is CallAction =>
  action.kind === "change" && action.end?.event.type !== "tool.rejected";
const latestKey = (server: string) => `changed ${server}`;

/** How far a candidate has come through a past run's actions, and so which answers it next. */
export class Cursor {
  /** By identity, how many are used up. By server, the position of the latest change made. */
  readonly taken: Map<string, number>;
  readonly #past: Action[];
  readonly #positions: Map<Action, number>;
  readonly #identical: Map<string, Action[]>;

  constructor(past: Action[], taken: Iterable<[string, number]> = []) {
    this.taken = new Map(taken);
    this.#past = past;
    this.#positions = new Map(past.map((action, at) => [action, at]));
    this.#identical = Map.groupBy(past, ({ identity }) => identity);
  }

  next(identity: string): Action | undefined {
    return this.#identical.get(identity)?.[this.#indexOf(identity)];
  }

  /** Moves past one of the candidate's actions. Gives the one that answered it. */
  take({ identity, unrecorded }: Action): Action | undefined {
    if (unrecorded) return undefined;
    const past = this.next(identity);
    this.taken.set(identity, this.#indexOf(identity) + 1);
    if (past && wasSent(past)) {
      const key = latestKey(past.server);
      this.taken.set(key, Math.max(this.taken.get(key) ?? 0, this.#positions.get(past) ?? 0));
    }
    return past;
  }

  /** Takes all of a candidate's actions, up to the first such read. */
  firstMisplaced(actions: Action[]): MisplacedRead | undefined {
    const toCome = Map.groupBy(this.#past.filter(wasSent).reverse(), ({ server }) => server);
    const made = new Set<Action | undefined>();
    for (const action of actions) {
      const read = this.take(action);
      made.add(read);
      if (read?.kind !== "read") continue;
      const latest = this.#outdating(read);
      if (latest) return { read, change: latest, when: "after" };
      const changes = toCome.get(read.server) ?? [];
      while (changes.length > 0 && made.has(changes.at(-1))) changes.pop();
      const change = changes.at(-1);
      if (change && this.#precedes(change, read)) return { read, change, when: "before" };
    }
    return undefined;
  }

  /** Reads that a change has outdated are passed over, if the past run read again after it. */
  #indexOf(identity: string): number {
    const identical = this.#identical.get(identity) ?? [];
    let index = this.taken.get(identity) ?? 0;
    if (this.#outdating(identical.at(-1))) return index;
    while (this.#outdating(identical[index])) index++;
    return index;
  }

  /** The candidate's latest change on a read's server, if the past run made it after that read. */
  #outdating(read: Action | undefined): CallAction | undefined {
    if (read?.kind !== "read") return undefined;
    const latest = this.#past[this.taken.get(latestKey(read.server)) ?? -1];
    return latest && wasSent(latest) && this.#precedes(read, latest) ? latest : undefined;
  }

  /** Calls that were under way together have no order. */
  #precedes(one: Action, other: Action): boolean {
    const position = (action: Action) => this.#positions.get(action) ?? 0;
    return position(one) < position(other) && one.to <= other.from;
  }
}
