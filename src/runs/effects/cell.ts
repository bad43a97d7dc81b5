import type { FileRef } from "../../api/files.ts";
import { LIMITS } from "../../api/limits.ts";
import type {
  CellHost,
  CellResult,
  HostReply,
  HostRequest,
  RecordedReply,
} from "../../interpreter/cell.ts";
import { runCell } from "../../interpreter/run-cell.ts";
import { listed } from "../files/run-files.ts";
import type { PastCell } from "../journal/actions.ts";
import type { StoredEntry } from "../journal/journal.ts";
import {
  type ActionKey,
  type ActionResult,
  type CellKey,
  cellActionKey,
  cellActionOf,
  hashOf,
} from "../journal/keys.ts";
import type { Variables } from "../journal/variables.ts";
import type { Attempt } from "./attempt.ts";
import { onRunClock } from "./cell-clock.ts";
import type { EffectScope } from "./effect-scope.ts";
import { withdrawWaits } from "./wait.ts";

/** How a policy has its cell run. */
export interface CellRequest {
  /** Does one thing that Python asks for, as the step `key`. Calls count from 1, and loads are 0. */
  act(key: ActionKey, request: HostRequest, callNumber: number): Promise<unknown>;
  /** The output of a cell that had to be stopped. */
  words: { diverged: string; tooManyActions: string };
  /** A past run's cell, whose times and random numbers this one is to have. */
  like?: PastCell;
}

export interface CellRun {
  result: Exclude<CellResult, { status: "evicted" }>;
  /** What its searches and loads showed. */
  shown: string[];
  /** The files that its calls returned. */
  received: FileRef[];
  /** All that was recorded while it ran. */
  entries: StoredEntry[];
}

/**
 * Runs the cell that was started under `key`, and sees all its actions to their end. After a crash,
 * a wait, or the loss of its memory to another cell, it is replayed. Each replay gets further.
 */
export async function cell(
  { attempt, services, swapSpace, files }: EffectScope,
  variables: Pick<Variables, "bytes">,
  key: CellKey,
  { act, words, like }: CellRequest,
): Promise<CellRun> {
  const { at, event, detail } = attempt.record.get(key);
  const { files: pinned, ...setup } = detail;
  await attempt.work(services.flush);
  const actions = new CellActions(attempt, key, act);
  for (;;) {
    const host = new JournalHost(actions);
    const run = async () => {
      const clocked = onRunClock(attempt.record, at, host, like?.clock);
      const folder = pinned === undefined ? undefined : files.forCell(pinned, host.received);
      const given = {
        code: event.code,
        ...setup,
        ...clocked,
        seed: like?.seed ?? setup.seed,
        files: folder,
        variables: variables.bytes,
      };
      // Python pauses as it computes, which must not be taken for a run with nothing to do.
      const result = await attempt.work(() =>
        runCell({ ...given, swapSpace, signal: attempt.signal }),
      );
      if (result.status === "finished") host.launchRest();
      return result;
    };
    const result = await run().catch((error): CellResult => {
      if (error instanceof Diverged) return { status: "stopped", output: words.diverged };
      if (error instanceof TooManyActions)
        return { status: "stopped", output: words.tooManyActions };
      throw error;
    });
    if (result.status === "evicted") continue;
    await actions.finish();
    withdrawWaits(attempt, key);
    const { shown, received } = host;
    return { result, shown, received, entries: attempt.record.entries.slice(actions.firstEntry) };
  }
}

/** On a replay, the cell did not ask for something that the journal says it did. */
class Diverged extends Error {}

/** A cell that swallows every error could otherwise fill the journal with refusals. */
class TooManyActions extends Error {}

const MAX_ACTIONS = LIMITS.callsPerCell + 200;

function replyOf(result: ActionResult): HostReply {
  if ("error" in result) return result;
  if ("shown" in result) return { value: result.value };
  const { value, content, files } = result;
  return { value, content, files: files && listed(files) };
}

/** The actions of one cell, through all its replays in one attempt. */
class CellActions {
  readonly attempt: Attempt;
  readonly cell: CellKey;
  /** Where the cell's part of the run's entries begins. */
  readonly firstEntry: number;
  readonly #act: CellRequest["act"];
  readonly #launched = new Map<ActionKey, Promise<unknown>>();
  #fault: { error: unknown } | null = null;

  constructor(attempt: Attempt, cell: CellKey, act: CellRequest["act"]) {
    this.attempt = attempt;
    this.cell = cell;
    this.firstEntry = attempt.record.entries.findLastIndex(({ key }) => key === cell) + 1;
    this.#act = act;
  }

  launch(key: ActionKey, request: HostRequest, callNumber: number): void {
    if (this.#launched.has(key)) return;
    const watched = this.#act(key, request, callNumber).catch((error) => {
      this.#fault ??= { error };
      this.attempt.notify();
    });
    this.#launched.set(key, watched);
  }

  throwIfFaulted(): void {
    if (this.#fault) throw this.#fault.error;
  }

  /** Whatever was launched is seen to its end, even if the cell no longer waits for it. */
  async finish(): Promise<void> {
    await Promise.all(this.#launched.values());
    this.throwIfFaulted();
  }
}

/**
 * The host of one execution of a cell. It hands Python the results in the journal's order, so a
 * first run and a replay are the same thing: a replay just finds them there already.
 */
class JournalHost implements CellHost {
  /** What the searches and loads showed. */
  readonly shown: string[] = [];
  readonly received: FileRef[] = [];
  readonly #actions: CellActions;
  readonly #attempt: Attempt;
  readonly #ids = new Map<string, number>();
  readonly #occurrences = new Map<string, number>();
  #unlaunched: [key: ActionKey, request: HostRequest, callNumber: number][] = [];
  #calls = 0;
  #cursor: number;

  constructor(actions: CellActions) {
    this.#actions = actions;
    this.#attempt = actions.attempt;
    this.#cursor = actions.firstEntry;
  }

  start(requests: { id: number; request: HostRequest }[]): void {
    for (const { id, request } of requests) {
      if (this.#ids.size >= MAX_ACTIONS) throw new TooManyActions();
      const hash = hashOf(request);
      const occurrence = this.#occurrences.get(hash) ?? 0;
      this.#occurrences.set(hash, occurrence + 1);
      const key = cellActionKey(this.#actions.cell, hash, occurrence);
      this.#ids.set(key, id);
      this.#unlaunched.push([key, request, request.action === "call" ? ++this.#calls : 0]);
    }
  }

  async next(deadline: number | null): Promise<RecordedReply | null> {
    for (;;) {
      this.#actions.throwIfFaulted();
      const delivery = this.#readJournal(deadline);
      if (delivery !== undefined) return delivery;
      // Only now is it certain that these are not recorded calls with other arguments.
      this.#launch();
      if (deadline !== null && Date.now() > deadline) return null;
      await this.#attempt.rest(() => this.#attempt.changed(deadline));
    }
  }

  /** After the cell's end: sends what it asked for and did not wait for, unless it diverged. */
  launchRest(): void {
    while (this.#readJournal(null) !== undefined);
    this.#launch();
  }

  /** Undefined once the journal has no more. A timer that was due before an entry comes first. */
  #readJournal(deadline: number | null): RecordedReply | null | undefined {
    const { record } = this.#attempt;
    const { entries } = record;
    for (let entry = entries[this.#cursor]; entry; entry = entries[this.#cursor]) {
      const key = cellActionOf(this.#actions.cell, entry);
      if (key && deadline !== null && deadline < entry.at) return null;
      this.#cursor++;
      if (!key) continue;
      const id = this.#ids.get(key);
      if (id === undefined) throw new Diverged();
      if (key !== entry.key) continue;
      const result = record.get(key).detail;
      if ("shown" in result) this.shown.push(result.shown);
      if ("files" in result) this.received.push(...(result.files ?? []));
      return { id, reply: replyOf(result), at: entry.at };
    }
    return undefined;
  }

  #launch(): void {
    for (const action of this.#unlaunched.splice(0)) this.#actions.launch(...action);
  }
}
