import type { Event, ModelDelta } from "../../api/events.ts";
import type { Journal } from "../journal/journal.ts";

/** A reader that falls further behind than this loses live text, and reads the journal instead. */
const BUFFER_CHARACTERS = 256 * 1024;
const KEEP_ALIVE_MS = 15_000;
/** What comes within this long of a write shares the next one, since a write costs more than an event. */
const GATHER_MS = 15;
/** A disconnect may never be noticed, so a quiet stream ends, and a live client reconnects. */
const QUIET_MS = 15 * 60_000;
/** Past this, the oldest is ended. */
const MAX_STREAMS = 200;
const PAGE = 200;
const ENCODER = new TextEncoder();

export interface Subscription {
  after: number;
  /** Only this run's events. */
  run?: string;
  /** Whether the stream should end once it has sent all there is. Only a run's status may decide. */
  done(): boolean;
}

/** Server-sent events: the journal from a `seq`, and live text in between. */
export class Feed {
  readonly #journal: Journal;
  readonly #subscribers = new Set<Subscriber>();

  constructor(journal: Journal) {
    this.#journal = journal;
    journal.listen((event) => this.publish(event));
  }

  publish(event: Event | ModelDelta): void {
    if (this.#subscribers.size === 0) return;
    const text = frame(event);
    for (const subscriber of this.#subscribers) subscriber.offer(event, text);
  }

  open(subscription: Subscription): ReadableStream<Uint8Array> {
    const subscriber = new Subscriber(this.#journal, subscription, () =>
      this.#subscribers.delete(subscriber),
    );
    this.#subscribers.add(subscriber);
    if (this.#subscribers.size > MAX_STREAMS) this.#subscribers.values().next().value?.end();
    return new ReadableStream(
      {
        pull: async (controller) => {
          const text = await subscriber.next();
          if (text !== "") controller.enqueue(ENCODER.encode(text));
          if (subscriber.finished) controller.close();
        },
        cancel: () => subscriber.end(),
      },
      { highWaterMark: 0 },
    );
  }

  close(): void {
    for (const subscriber of this.#subscribers) subscriber.end();
  }
}

export function frame(event: Event | ModelDelta): string {
  const id = "seq" in event ? `id: ${event.seq}\n` : "";
  return `${id}event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** One stream. It holds a timer only while its client is asking for more. */
class Subscriber {
  readonly #journal: Journal;
  readonly #subscription: Subscription;
  readonly #onEnd: () => void;
  /** The last event that is sent or in the buffer. */
  #cursor: number;
  /** Opens with a comment, so that the client has its headers before anything happens. */
  #buffer = ":\n\n";
  #behind = true;
  #ended = false;
  /** Undefined after a change of status, until it is asked again. */
  #done: boolean | undefined;
  #lastSent = Date.now();
  #gatherUntil = 0;
  #gathering = false;
  #wake = () => {};

  constructor(journal: Journal, subscription: Subscription, onEnd: () => void) {
    this.#journal = journal;
    this.#subscription = subscription;
    this.#onEnd = onEnd;
    this.#cursor = subscription.after;
    this.#catchUp();
  }

  offer(event: Event | ModelDelta, text: string): void {
    const wanted = (this.#subscription.run ?? event.run) === event.run;
    this.#behind ||= wanted && this.#buffer.length + text.length > BUFFER_CHARACTERS;
    if (wanted && !this.#behind && !("seq" in event && event.seq <= this.#cursor)) {
      this.#buffer += text;
      if ("seq" in event) this.#cursor = event.seq;
    }
    if (event.type.startsWith("run.")) this.#done = undefined;
    if (!this.#gathering || this.#done === undefined) this.#wake();
  }

  end(): void {
    this.#ended = true;
    this.#onEnd();
    this.#wake();
  }

  /** Nothing is left to send. It is known with the last text, so the two leave in one write. */
  get finished(): boolean {
    return this.#ended && this.#buffer === "";
  }

  /** The next text to send. It is empty only at the end. */
  async next(): Promise<string> {
    const since = Date.now();
    if (since < this.#gatherUntil && !this.#ended && !this.#behind && !this.#isDone) {
      this.#gathering = true;
      await this.#change(this.#gatherUntil - since);
      this.#gathering = false;
    }
    // What was gathered is sent even after the end, since a deleted session cannot be read again.
    while (!this.#ended || this.#buffer !== "") {
      if (this.#buffer === "" && this.#behind) this.#catchUp();
      const text = this.#buffer;
      this.#buffer = "";
      if (text !== "") {
        this.#lastSent = Date.now();
        this.#gatherUntil = this.#lastSent + GATHER_MS;
        if (!this.#ended && !this.#behind && this.#isDone) this.end();
        return text;
      }
      if (this.#isDone || Date.now() - this.#lastSent > QUIET_MS) break;
      if (Date.now() - since >= KEEP_ALIVE_MS) return ":\n\n";
      await this.#change(since + KEEP_ALIVE_MS - Date.now());
    }
    this.end();
    return "";
  }

  get #isDone(): boolean {
    this.#done ??= this.#subscription.done();
    return this.#done;
  }

  #catchUp(): void {
    const { data, next } = this.#journal.page(this.#cursor, PAGE, this.#subscription.run);
    this.#buffer += data.map(frame).join("");
    this.#cursor = data.at(-1)?.seq ?? this.#cursor;
    this.#behind = next !== null;
  }

  async #change(milliseconds: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, milliseconds);
    this.#wake = resolve;
    await promise;
    clearTimeout(timer);
  }
}
