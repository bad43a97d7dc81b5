import { Buffer } from "node:buffer";
import { createCipheriv } from "node:crypto";
import { LIMITS } from "../api/limits.ts";
import type { Cell, SwapSpace } from "./cell.ts";
import { HostChannel } from "./host-channel.ts";
import { CELL_LIMITS } from "./limits.ts";
import { decode, encode, Report, Wait } from "./messages.ts";
import { Output } from "./output.ts";

/** File descriptors, as python/_baton/channel.py knows them. */
const [STDOUT, STDERR, MESSAGES, VARIABLES, SIGNALS] = [1, 2, 3, 5, 6];

export type Ending =
  | { kind: "finished"; report: Report; variables: Buffer }
  | { kind: "out of fuel" | "out of memory" | "too deep" | "bad message" | "newer variables" }
  | { kind: "crashed"; cause: string }
  | { kind: "evicted" }
  | { kind: "host stopped"; error: unknown };

/** How much of the saved variables to load. */
export type Restore = "all" | "without cell code" | "without cell classes" | "none";

/** Bytes that Python has written and the host has not yet used. */
class Written {
  #parts: Uint8Array[] = [];
  size = 0;

  add(bytes: Uint8Array): void {
    this.#parts.push(new Uint8Array(bytes));
    this.size += bytes.length;
  }

  take(): Buffer {
    const bytes = Buffer.concat(this.#parts);
    this.#parts = [];
    this.size = 0;
    return bytes;
  }
}

/** One attempt at a cell, as its system calls see it. Nothing that Python writes is trusted. */
export class Process {
  /** Only moves forward, and each phase has its own fuel. */
  phase: "restoring" | "running" | "saving" = "restoring";
  ending: Ending | null = null;
  readonly output = new Output();
  readonly utcOffset: number;
  readonly swapSpace: SwapSpace;
  readonly #abort: AbortSignal;
  readonly #exchange: HostChannel;
  readonly #random: ReturnType<typeof createCipheriv>;
  readonly #unread = new Map<number, Uint8Array>();
  readonly #message = new Written();
  readonly #variables = new Written();

  constructor(
    {
      code,
      bindings,
      builtIns,
      skills,
      variables,
      host,
      swapSpace,
      signal,
      now,
      utcOffset = 0,
      seed,
    }: Cell,
    restore: Restore,
  ) {
    this.#abort = signal;
    this.utcOffset = utcOffset;
    this.swapSpace = swapSpace;
    this.#exchange = new HostChannel(host, now);
    this.#random = createCipheriv("aes-256-ctr", Buffer.from(seed, "hex"), Buffer.alloc(16));
    const limits = { variables: LIMITS.variablesBytes, message: CELL_LIMITS.messageBytes };
    this.#unread.set(MESSAGES, encode({ code, bindings, builtIns, skills, restore, limits }));
    if (variables) this.#unread.set(VARIABLES, variables);
  }

  get now(): number {
    return this.#exchange.now;
  }

  /** The first ending stands. */
  end(ending: Ending): void {
    this.ending ??= ending;
  }

  /** Only its own object may ask. */
  endIfAborted(): void {
    this.withHost(() => this.#abort.throwIfAborted());
  }

  randomBytes(length: number): Uint8Array {
    return this.#random.update(new Uint8Array(length));
  }

  read(descriptor: number, length: number): Uint8Array {
    const unread = this.#unread.get(descriptor) ?? new Uint8Array();
    if (length < unread.length) this.#unread.set(descriptor, unread.subarray(length));
    else this.#unread.delete(descriptor);
    return unread.subarray(0, length);
  }

  write(descriptor: number, bytes: Uint8Array): void {
    if (descriptor === STDOUT || descriptor === STDERR) this.output.write(bytes);
    else if (descriptor === MESSAGES) this.#hold(this.#message, bytes, CELL_LIMITS.messageBytes);
    else if (descriptor === VARIABLES) this.#hold(this.#variables, bytes, LIMITS.variablesBytes);
    else if (descriptor === SIGNALS) this.#signal(String.fromCharCode(...bytes.subarray(0, 32)));
  }

  /** Never rejects: an exception would unwind through C while another cell owns the memory. */
  async wait(): Promise<void> {
    const wait = decode(Wait, this.#message.take());
    if (!wait || this.phase !== "running" || !this.#exchange.allows(wait)) {
      return this.end({ kind: "bad message" });
    }
    try {
      this.#unread.set(MESSAGES, encode(await this.#exchange.next(wait)));
    } catch (error) {
      this.end({ kind: "host stopped", error });
    }
  }

  /** Never throws, for the same reason. */
  withHost(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.end({ kind: "host stopped", error });
    }
  }

  #hold(written: Written, bytes: Uint8Array, limit: number): void {
    if (written.size + bytes.length > limit) this.end({ kind: "bad message" });
    else written.add(bytes);
  }

  #signal(word: string): void {
    if (word === "running" && this.phase === "restoring") this.phase = word;
    else if (word === "saving") {
      // Sent again when a variable turns out not to be savable, to start over without it.
      this.phase = word;
      this.#variables.take();
    } else if (word === "finished") {
      const report = decode(Report, this.#message.take());
      const variables = this.#variables.take();
      this.end(report ? { kind: word, report, variables } : { kind: "bad message" });
    } else if (word === "out of memory" || word === "newer variables") this.end({ kind: word });
    else if (word === "bad variables") this.end({ kind: "crashed", cause: word });
    else this.end({ kind: "bad message" });
  }
}
