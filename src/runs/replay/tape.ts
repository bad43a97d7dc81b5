import type { EffectScope } from "../effects/effect-scope.ts";
import type { Action } from "../journal/actions.ts";
import type { ReplaySettings } from "../journal/run-store.ts";
import { childOf } from "../session-services.ts";
import { actionAt } from "./recording.ts";

type Counts = Map<string, number>;

/** A past run's results, which one attempt of a replay hands out: each once, and in their order. */
export class Tape {
  readonly #scope: EffectScope;
  readonly #settings: ReplaySettings;
  #recorded: Promise<Map<string, Action[]>> | undefined;
  /** How many results of each identity are used: by earlier workers, and by `#read` entries of this run. */
  readonly #taken: Counts;
  #read = 0;

  constructor(scope: EffectScope, settings: ReplaySettings) {
    this.#scope = scope;
    this.#settings = settings;
    this.#taken = new Map(Object.entries(settings.taken ?? {}));
  }

  /**
   * Gives a function that finds the next unused action of an identity. Write what it finds to the
   * journal before any `await`, or a concurrent call would get the same one.
   */
  async open(): Promise<(identity: string) => Action | undefined> {
    const { attempt, services } = this.#scope;
    const { session, run } = this.#settings;
    this.#recorded ??= attempt
      .work(() => services.recording(session, run))
      .then(({ actions }) => Map.groupBy(actions, ({ identity }) => identity));
    const recorded = await this.#recorded;
    return (identity) => recorded.get(identity)?.[this.#catchUp().get(identity) ?? 0];
  }

  /** For a worker, which goes on where the workers before it left off. */
  async settingsForWorker(): Promise<ReplaySettings> {
    const { attempt, services } = this.#scope;
    const { id, children } = attempt.record;
    const taken = new Map(this.#catchUp());
    for (const child of [...children.keys()]) {
      const actions = await attempt.work(() => childOf(services, id, child).childActions());
      for (const action of actions) count(taken, action);
    }
    return { ...this.#settings, taken: Object.fromEntries(taken) };
  }

  /** The journal is the count, so a crash can neither lose a result nor hand one out twice. */
  #catchUp(): Counts {
    const { record } = this.#scope.attempt;
    for (const entry of record.entries.slice(this.#read)) {
      const action = actionAt(record, entry);
      if (action) count(this.#taken, action);
    }
    this.#read = record.entries.length;
    return this.#taken;
  }
}

function count(counts: Counts, { identity, unrecorded }: Action): void {
  if (!unrecorded) counts.set(identity, (counts.get(identity) ?? 0) + 1);
}
