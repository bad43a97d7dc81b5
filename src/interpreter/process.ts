import { Buffer } from "node:buffer";
import { createCipheriv } from "node:crypto";
import { FILE_LIMITS } from "../api/files.ts";
import { LIMITS } from "../api/limits.ts";
import type { UtcOffset } from "../api/time-zones.ts";
import type { Cell, CellFiles, FileChange, FileRead, SwapSpace } from "./cell.ts";
import { HostChannel } from "./host-channel.ts";
import { CELL_LIMITS } from "./limits.ts";
import { decode, encode, Read, Report, Wait } from "./messages.ts";
import { Output } from "./output.ts";

/** File descriptors, as python/_baton/channel.py knows them. */
const [STDOUT, STDERR, MESSAGES, VARIABLES, SIGNALS, FILES] = [1, 2, 3, 5, 6, 7];
/** Each is a request to the bucket, which fuel does not pay for. */
const MAX_READS = 2_000;
const Suspension = Wait.or(Read);

export type Ending =
  | { kind: "finished"; report: Report; variables: Buffer; files: FileChange[] }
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
  /** Whether its latest wait is for a file. Nothing records that, so a replay gets no further. */
  readsFile = false;
  readonly output = new Output();
  readonly utcOffset: UtcOffset;
  readonly swapSpace: SwapSpace;
  readonly #abort: AbortSignal;
  readonly #exchange: HostChannel;
  readonly #random: ReturnType<typeof createCipheriv>;
  readonly #unread = new Map<number, Uint8Array>();
  readonly #message = new Written();
  readonly #variables = new Written();
  readonly #files: CellFiles | undefined;
  readonly #writtenFiles = new Written();
  #reads = 0;

  constructor(
    {
      code,
      bindings,
      builtIns,
      skills,
      files,
      variables,
      host,
      swapSpace,
      signal,
      now,
      utcOffset = () => 0,
      seed,
    }: Cell,
    restore: Restore,
  ) {
    this.#abort = signal;
    this.utcOffset = utcOffset;
    this.swapSpace = swapSpace;
    this.#exchange = new HostChannel(host, now);
    this.#random = createCipheriv("aes-256-ctr", Buffer.from(seed, "hex"), Buffer.alloc(16));
    const limits = {
      variables: LIMITS.variablesBytes,
      message: CELL_LIMITS.messageBytes,
      files: FILE_LIMITS.writtenPerCell,
    };
    this.#files = files;
    this.#unread.set(
      MESSAGES,
      encode({ code, bindings, builtIns, skills, files: files?.listed, restore, limits }),
    );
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
    else if (descriptor === FILES)
      this.#hold(this.#writtenFiles, bytes, FILE_LIMITS.writtenPerCell);
    else if (descriptor === SIGNALS) this.#signal(String.fromCharCode(...bytes.subarray(0, 32)));
  }

  /** Never rejects: an exception would unwind through C while another cell owns the memory. */
  async wait(): Promise<void> {
    const wait = decode(Suspension, this.#message.take());
    if (!wait || this.phase !== "running" || !("file" in wait || this.#exchange.allows(wait))) {
      return this.end({ kind: "bad message" });
    }
    this.readsFile = "file" in wait;
    try {
      const reply = await ("file" in wait ? this.#readFile(wait) : this.#exchange.next(wait));
      this.#unread.set(MESSAGES, encode(reply));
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

  async #readFile(request: FileRead): Promise<object> {
    if (!this.#files || ++this.#reads > MAX_READS) {
      return { error: `One block of code may read files ${MAX_READS} times, 1 MB at a time` };
    }
    const bytes = await this.#files.read(request);
    if ("error" in bytes) return bytes;
    this.#unread.set(FILES, bytes);
    return { size: bytes.length };
  }

  /** Null unless the sizes in the report add up to what was sent. */
  #changedFiles({ files }: Report): FileChange[] | null {
    const sent = this.#writtenFiles.take();
    let end = 0;
    const changes = files.map(([name, size]) => {
      end += size ?? 0;
      return { name, bytes: size === null ? null : sent.subarray(end - size, end) };
    });
    return end === sent.length && (changes.length === 0 || this.#files?.listed) ? changes : null;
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
      const files = report && this.#changedFiles(report);
      this.end(
        report && files ? { kind: word, report, variables, files } : { kind: "bad message" },
      );
    } else if (word === "out of memory" || word === "newer variables") this.end({ kind: word });
    else if (word === "bad variables") this.end({ kind: "crashed", cause: word });
    else this.end({ kind: "bad message" });
  }
}
