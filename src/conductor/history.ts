import type { Effects } from "../runs/effects/effects.ts";
import type { Change } from "../runs/journal/keys.ts";
import { changeText, type PastWords, RECORD_CHARACTERS } from "../runs/views/change-text.ts";
import { changesIn, digest, type PastTask, RUNS_RECALLED, textsOf } from "../runs/views/history.ts";
import type { Clip } from "./fit.ts";

/** What a conductor's prompts tell of the past. Earlier runs are read once in an attempt. */
export class ConductorHistory {
  readonly #effects: Effects;
  readonly #words: PastWords;
  #session: Promise<{ texts: PastTask[]; changes: Change[] }> | undefined;

  constructor(effects: Effects, words: PastWords) {
    this.#words = words;
    this.#effects = effects;
  }

  /** As much of the conversation as a third of `room` holds, and its latest exchange whole. */
  async earlier(room: number): Promise<(clip: Clip) => PastTask[]> {
    const { texts } = await this.#earlierRuns();
    const shown = [...digest(this.#words, texts, room / 3).slice(0, -1), ...texts.slice(-1)];
    return (clip) => shown.map(({ task, reply }) => ({ task: clip(task), reply: clip(reply) }));
  }

  async callsOfEarlierRuns(room: number): Promise<string> {
    const { changes } = await this.#earlierRuns();
    return this.#words.earlierTasks(changeText(this.#words, changes, charactersIn(room)));
  }

  /**
   * The calls of the workers of earlier rounds, and of any in this round that failed. Of the rest,
   * a step sees the answers that its plan gives it.
   */
  async callsBefore(round: number, room: number): Promise<string> {
    const { record } = this.#effects;
    const finished = record.entries.flatMap((entry) =>
      entry.type === "child.finished" ? entry.event : [],
    );
    const failed = new Set(finished.filter(({ error }) => error).map(({ child }) => child));
    const told = record.entries.filter((entry) => {
      const started = entry.type === "child.started" && entry.event;
      return started && (started.round !== round || failed.has(started.child));
    });
    const changes = await this.#effects.changes(record, told);
    return this.#words.thisTask(changeText(this.#words, changes, charactersIn(room)));
  }

  #earlierRuns() {
    const read = async () => {
      const exchanges = this.#effects.history(RUNS_RECALLED).toArray();
      return {
        texts: textsOf(this.#words, exchanges),
        changes: await changesIn(this.#effects, exchanges),
      };
    };
    this.#session ??= read();
    return this.#session;
  }
}

/** A record takes about a tenth of the tokens, at most. */
const charactersIn = (room: number) => Math.min(RECORD_CHARACTERS, room / 6);
