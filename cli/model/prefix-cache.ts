import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import path from "node:path";
import type { LlamaContextSequence, Token } from "node-llama-cpp";

/** Fewer tokens than this are computed again rather than moved to or from the disk. */
const WORTH_A_FILE = 128;
const MAX_BYTES = 4e9;
/** How many pushed-out conversations the cache looks back over, to see if any comes back. */
const HISTORY = 64;

interface Saved {
  tokens: Token[];
  file: string;
  bytes: number;
}

/**
 * Keeps what the model has already read. Its one KV cache holds the latest conversation, and
 * those that it pushed out wait in files, so that sessions which take turns do not start over.
 *
 * A file holds a whole conversation, at about 100 KB a token. Tasks that share a beginning and run
 * one after another would each leave a file that is never read. So while no conversation has been
 * seen to come back, one is saved only if its beginning would otherwise be lost.
 */
export class PrefixCache {
  readonly #sequence: LlamaContextSequence;
  readonly #folder: string;
  /** Least recently used first. */
  readonly #saved = new Set<Saved>();
  /** The latest conversations that were pushed out and not saved. */
  #unsaved: Token[][] = [];
  #pushedOutSinceReturn = Number.POSITIVE_INFINITY;

  constructor(sequence: LlamaContextSequence, folder: string) {
    this.#sequence = sequence;
    this.#folder = folder;
  }

  /** Leaves the sequence with the longest known beginning of `tokens`, and returns its length. */
  async restore(tokens: Token[]): Promise<number> {
    // A GPU reads a prompt again in about the time that a file would take.
    if (!this.#sequence.model.llama.gpu) {
      // A full disk or a deleted file costs only time.
      await this.#swap(tokens).catch(() => this.#startOver());
    }
    await this.#sequence.adaptStateToTokens(tokens, false);
    return this.#sequence.nextTokenIndex;
  }

  async #swap(tokens: Token[]): Promise<void> {
    const current = this.#sequence.contextTokens;
    const held = sharedLength(current, tokens);
    const [best] = [...this.#saved]
      .filter((saved) => sharedLength(saved.tokens, tokens) >= held + WORTH_A_FILE)
      .sort((a, b) => sharedLength(b.tokens, tokens) - sharedLength(a.tokens, tokens));
    const known = best ? sharedLength(best.tokens, tokens) : held;
    const missed = this.#unsaved.some((lost) => sharedLength(lost, tokens) >= known + WORTH_A_FILE);
    if (missed || (best && covers(tokens, best.tokens))) this.#pushedOutSinceReturn = 0;
    await this.#pushOut(current, held);
    if (best) {
      await this.#sequence.loadStateFromFile(best.file, { acceptRisk: true });
      this.#saved.delete(best);
      this.#saved.add(best);
    }
    await this.#evict();
  }

  /** `held` of the conversation's tokens stay in the sequence. */
  async #pushOut(tokens: Token[], held: number): Promise<void> {
    const filed = [...this.#saved].map((saved) => sharedLength(saved.tokens, tokens));
    const kept = Math.max(held, ...filed);
    if (tokens.length - kept < WORTH_A_FILE) return;
    const takingTurns = this.#pushedOutSinceReturn++ < HISTORY;
    if (takingTurns || kept < WORTH_A_FILE) await this.#save(tokens);
    else this.#unsaved = [...this.#unsaved, tokens].slice(-HISTORY);
  }

  async #save(tokens: Token[]): Promise<void> {
    const saved = { tokens, file: path.join(this.#folder, randomUUID()), bytes: 0 };
    this.#saved.add(saved);
    saved.bytes = (await this.#sequence.saveStateToFile(saved.file)).fileSize;
  }

  /** Drops a conversation's earlier turns, and then the oldest files until the rest fit. */
  async #evict(): Promise<void> {
    const kept: Saved[] = [];
    let bytes = 0;
    for (const saved of [...this.#saved].reverse()) {
      const covered = kept.some((newer) => covers(newer.tokens, saved.tokens));
      if (covered || bytes + saved.bytes > MAX_BYTES) {
        await this.#drop(saved);
      } else {
        kept.push(saved);
        bytes += saved.bytes;
      }
    }
  }

  async #startOver(): Promise<void> {
    for (const saved of this.#saved) await this.#drop(saved);
    await this.#sequence.clearHistory();
  }

  async #drop(saved: Saved): Promise<void> {
    this.#saved.delete(saved);
    await rm(saved.file, { force: true });
  }
}

/** Whether `later` begins with all of `earlier`, but for too little to matter. */
function covers(later: Token[], earlier: Token[]): boolean {
  return earlier.length - sharedLength(later, earlier) < WORTH_A_FILE;
}

function sharedLength(a: Token[], b: Token[]): number {
  const differs = a.findIndex((token, i) => token !== b[i]);
  return differs === -1 ? a.length : differs;
}
