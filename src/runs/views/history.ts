import { clipMiddle, textOf } from "../../api/text.ts";
import { clipToTokens, FEWEST_TOKENS, levelOf } from "../../models/clipping.ts";
import { estimateTokens } from "../../models/tokens.ts";
import type { Effects } from "../effects/effects.ts";
import type { Change } from "../journal/keys.ts";
import type { PastRun } from "../journal/session-store.ts";
import { abridged, type PastWords } from "./change-text.ts";

// What a model is told of a session's earlier runs, when their own messages are not in its prompt.

/** A task with its reply, as a model reads them. */
export interface PastTask {
  task: string;
  reply: string;
}

export const RUNS_RECALLED = 1_000;
const RUNS_WITH_CALLS = 100;
const RUNS_WITH_ANSWERS = 20;
/** Once this much text has been read, older texts are clipped as they are read. */
const READ_CHARACTERS = 2_000_000;
const CLIPPED_CHARACTERS = 600;
const CHANGE_CHARACTERS = 8_000;
/** The labels around a task, and the words that stand for its answer. */
const TOKENS_PER_EXCHANGE = 16;

/** The texts of runs that are given latest first, in the order in which they happened. */
export function textsOf(words: PastWords, exchanges: PastRun[]): PastTask[] {
  let characters = 0;
  const read = (text: string, at: number) => {
    characters += text.length;
    return at > 0 && characters > READ_CHARACTERS ? clipMiddle(text, CLIPPED_CHARACTERS) : text;
  };
  const texts = exchanges.map((exchange, at) => {
    const task = read(exchange.input, at);
    if (!exchange.completed) return { task, reply: words.unfinished };
    return {
      task,
      reply: at < RUNS_WITH_ANSWERS ? read(textOf(exchange.output), at) : words.leftOut,
    };
  });
  return texts.reverse();
}

/** What runs that are given latest first changed, in the order in which it happened. */
export async function changesIn(effects: Effects, exchanges: PastRun[]): Promise<Change[]> {
  let changes: Change[] = [];
  for (const { id } of exchanges.slice(0, RUNS_WITH_CALLS).reverse()) {
    const more = await effects.changes(effects.endedRun(id).record);
    if (more.length > 0) changes = abridged([...changes, ...more], CHANGE_CHARACTERS);
  }
  return changes;
}

/**
 * Fits exchanges into `tokens`, of which answers get `answerTokens` at most. What the user said
 * goes last, since any of it may be an instruction that still holds: first go the answers but for
 * the latest, then the middles of the longest tasks, and only then whole tasks.
 */
export function digest(
  words: PastWords,
  past: PastTask[],
  tokens: number,
  answerTokens = tokens,
): PastTask[] {
  const latest = estimateTokens(past.at(-1)?.reply ?? "");
  const taskTokens = tokens - Math.min(latest, answerTokens, tokens / 4);
  const kept = bothEnds(past, taskTokens);
  const level = levelOf(
    kept.map(({ task }) => estimateTokens(task)),
    taskTokens - kept.length * TOKENS_PER_EXCHANGE,
  );
  const tasks = kept.map(({ task }) => clipToTokens(task, Math.max(FEWEST_TOKENS, level)));
  const spent = tasks.reduce((sum, task) => sum + estimateTokens(task) + TOKENS_PER_EXCHANGE, 0);

  let left = Math.min(answerTokens, tokens - spent);
  const fitted = kept.toReversed().map(({ reply }) => {
    const fits = reply === words.unfinished || estimateTokens(reply) <= left;
    const shown = fits ? reply : left < FEWEST_TOKENS ? words.leftOut : clipToTokens(reply, left);
    left -= estimateTokens(shown);
    return shown;
  });
  return tasks.map((task, at) => ({ task, reply: fitted.at(-1 - at) ?? words.leftOut }));
}

/** As many as fit when clipped. Rules tend to be set at the start, so the middle goes first. */
function bothEnds(past: PastTask[], tokens: number): PastTask[] {
  const kept = new Set<number>();
  let left = tokens;
  for (let turn = 0; turn < past.length; turn++) {
    const at = turn % 2 ? (turn - 1) / 2 : past.length - 1 - turn / 2;
    left -= Math.min(estimateTokens(past[at]?.task ?? ""), FEWEST_TOKENS) + TOKENS_PER_EXCHANGE;
    if (left < 0) break;
    kept.add(at);
  }
  return past.filter((_, at) => kept.has(at));
}
