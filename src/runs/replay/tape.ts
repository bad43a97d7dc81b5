import type { EffectScope } from "../effects/effect-scope.ts";
import type { Action, PastCell, Recording } from "../journal/actions.ts";
import type { CellKey } from "../journal/keys.ts";
import type { ReplaySettings } from "../journal/run-store.ts";
import { childOf } from "../session-services.ts";
import { Cursor } from "./cursor.ts";
import { actionAt } from "./recording.ts";

/** A past run's results, which one attempt of a replay hands out: each once, and in their order. */
export class Tape {
  readonly #scope: EffectScope;
  readonly #settings: ReplaySettings;
  /** The cursor is past what the run has asked for, up to its entry `#read`, and what came before it. */
  #loaded: Promise<Recording & { cursor: Cursor }> | undefined;
  #read = 0;

  constructor(scope: EffectScope, settings: ReplaySettings) {
    this.#scope = scope;
    this.#settings = settings;
  }

  /** Gives a way to find the next recorded action of an identity. Store it before any `await`. */
  async open(): Promise<(identity: string) => Action | undefined> {
    const { cursor } = await this.#load();
    return (identity) => this.#catchUp(cursor).next(identity);
  }

  /** The past run's cell in the same place, if it had one there. */
  async cellAt(key: CellKey): Promise<PastCell | undefined> {
    return (await this.#load()).cells[key];
  }

  /** For a worker, which goes on where the workers before it left off. */
  async settingsForWorker(): Promise<ReplaySettings> {
    const { attempt, services } = this.#scope;
    const { id, children } = attempt.record;
    const { actions: past, cursor: own } = await this.#load();
    const cursor = new Cursor(past, this.#catchUp(own).taken);
    for (const child of [...children.keys()]) {
      const actions = await attempt.work(() => childOf(services, id, child).childActions());
      for (const action of actions) cursor.take(action);
    }
    return { ...this.#settings, taken: Object.fromEntries(cursor.taken) };
  }

  #load() {
    const { attempt, services } = this.#scope;
    const { session, run, taken = {} } = this.#settings;
    this.#loaded ??= attempt
      .work(() => services.recording(session, run))
      .then((past) => ({ ...past, cursor: new Cursor(past.actions, Object.entries(taken)) }));
    return this.#loaded;
  }

  /** The journal is the count, so a crash can neither lose a result nor hand one out twice. */
  #catchUp(cursor: Cursor): Cursor {
    const { record } = this.#scope.attempt;
    for (const entry of record.entries.slice(this.#read)) {
      const action = actionAt(record, entry);
      if (action) cursor.take(action);
    }
    this.#read = record.entries.length;
    return cursor;
  }
}
