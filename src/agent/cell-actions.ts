import { createHash } from "node:crypto";
import { isWide, Numeral, parseExact } from "../api/exact-json.ts";
import { LIMITS } from "../api/limits.ts";
import type { CellHost, Delivery, HostReply, HostRequest } from "../interpreter/cell.ts";
import type { Attempt } from "../runs/attempt.ts";
import { rejection } from "../runs/call.ts";
import type { Mark } from "../runs/journal.ts";
import { type ActionResult, act } from "./actions.ts";
import type { AgentContext } from "./context.ts";

/** On a replay, the cell did not ask for something that the journal says it did. */
export class Diverged extends Error {}

/** A cell that swallows every error could otherwise fill the journal with refusals. */
export class TooManyActions extends Error {}

const MAX_ACTIONS = LIMITS.callsPerCell + 200;

/**
 * Part of the journal's format. It is taken over doubles, and over text for a number that no double
 * holds. Requests that differ only in spelling or in order are told apart by their occurrence.
 */
export function hashOf(request: HostRequest): string {
  const asDouble = (text: string) => (isWide(new Numeral(text)) ? text : Number(text));
  const plain = JSON.parse(JSON.stringify(parseExact(JSON.stringify(request), asDouble)));
  return createHash("sha256").update(JSON.stringify(plain)).digest("hex").slice(0, 20);
}

function replyOf(result: ActionResult): HostReply {
  if ("error" in result) return result;
  return "content" in result
    ? { value: result.value, content: result.content }
    : { value: result.value };
}

/**
 * The actions of one cell, through all its replays in one attempt. An action's key is the cell's,
 * then its content's hash and its occurrence. Longer keys under that are its intents and waits.
 */
export class CellActions {
  readonly context: AgentContext;
  readonly prefix: string;
  /** Where the cell's part of the run's marks begins. */
  readonly firstMark: number;
  readonly #launched = new Map<string, Promise<void>>();
  #fault: { error: unknown } | null = null;

  constructor(context: AgentContext, cellKey: string, started: Mark) {
    this.context = context;
    this.prefix = `${cellKey} action `;
    this.firstMark = context.effects.attempt.record.marks.lastIndexOf(started) + 1;
  }

  /** The key of the action that a mark belongs to, if it is this cell's. */
  actionOf({ key }: Mark): string | null {
    if (!key?.startsWith(this.prefix)) return null;
    const end = key.indexOf(" ", this.prefix.length);
    return end < 0 ? key : key.slice(0, end);
  }

  launch(key: string, request: HostRequest, callNumber: number): void {
    if (this.#launched.has(key)) return;
    const { effects } = this.context;
    const overLimit = `One block may make ${LIMITS.callsPerCell} tool calls. Go on in the next block.`;
    const action =
      callNumber > LIMITS.callsPerCell
        ? effects.call(key, async () => rejection("too_many_calls", overLimit))
        : act(this.context, key, request);
    const watched = action.catch((error) => {
      this.#fault ??= { error };
      effects.attempt.notify();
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
export class JournalHost implements CellHost {
  /** What the searches and loads showed. */
  readonly shown: string[] = [];
  readonly #actions: CellActions;
  readonly #attempt: Attempt;
  readonly #ids = new Map<string, number>();
  readonly #occurrences = new Map<string, number>();
  #unlaunched: [key: string, request: HostRequest, callNumber: number][] = [];
  #calls = 0;
  #cursor: number;

  constructor(actions: CellActions) {
    this.#actions = actions;
    this.#attempt = actions.context.effects.attempt;
    this.#cursor = actions.firstMark;
  }

  start(requests: { id: number; request: HostRequest }[]): void {
    for (const { id, request } of requests) {
      if (this.#ids.size >= MAX_ACTIONS) throw new TooManyActions();
      const hash = hashOf(request);
      const occurrence = this.#occurrences.get(hash) ?? 0;
      this.#occurrences.set(hash, occurrence + 1);
      const key = `${this.#actions.prefix}${hash}#${occurrence}`;
      this.#ids.set(key, id);
      this.#unlaunched.push([key, request, request.action === "call" ? ++this.#calls : 0]);
    }
  }

  async next(deadline: number | null): Promise<Delivery | null> {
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

  /** Undefined once the journal has no more. A timer that was due before a mark comes first. */
  #readJournal(deadline: number | null): Delivery | null | undefined {
    const { marks, journal } = this.#attempt.record;
    for (let mark = marks[this.#cursor]; mark; mark = marks[this.#cursor]) {
      const key = this.#actions.actionOf(mark);
      if (key !== null && deadline !== null && deadline < mark.at) return null;
      this.#cursor++;
      if (key === null) continue;
      const id = this.#ids.get(key);
      if (id === undefined) throw new Diverged();
      if (key !== mark.key) continue;
      const result = journal.detail<ActionResult>(mark.seq);
      if ("shown" in result) this.shown.push(result.shown);
      return { id, reply: replyOf(result), at: mark.at };
    }
    return undefined;
  }

  #launch(): void {
    for (const action of this.#unlaunched.splice(0)) this.#actions.launch(...action);
  }
}
