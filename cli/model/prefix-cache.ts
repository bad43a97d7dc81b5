import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import path from "node:path";
import type { LlamaContextSequence, Token } from "node-llama-cpp";

/** Fewer tokens than this are computed again rather than moved to or from the disk. */
const WORTH_A_FILE = 128;
const MAX_BYTES = 4e9;

interface Saved {
  tokens: Token[];
  file: string;
  bytes: number;
}

/**
 * Keeps what the model has already read. Its one KV cache holds the latest conversation, and
 * those that it pushed out wait in files, so that sessions which take turns do not start over.
 */
export class PrefixCache {
  readonly #sequence: LlamaContextSequence;
  readonly #folder: string;
  /** Least recently used first. */
  readonly #saved = new Set<Saved>();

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
    if (current.length - held >= WORTH_A_FILE) await this.#save(current);
    if (best) {
      await this.#sequence.loadStateFromFile(best.file, { acceptRisk: true });
      this.#saved.delete(best);
      this.#saved.add(best);
    }
    await this.#evict();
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
      const covered = kept.some(
        (newer) => saved.tokens.length - sharedLength(newer.tokens, saved.tokens) < WORTH_A_FILE,
      );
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

function sharedLength(a: Token[], b: Token[]): number {
  const differs = a.findIndex((token, i) => token !== b[i]);
  return differs === -1 ? a.length : differs;
}
