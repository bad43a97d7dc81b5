import type { Conductor } from "../api/agents.ts";
import type { BodyOf, EventType } from "../api/events.ts";
import { textOf } from "../api/text.ts";
import { estimateTokens } from "../models/tokens.ts";
import type { Effects } from "../runs/effects.ts";
import type { Clip } from "./fit.ts";
import type { Worker } from "./pool.ts";
import type { Prompts, Question } from "./prompts.ts";

const EXCHANGES_SHOWN = 10;

/** What every part of one conductor's run works with. */
export interface ConductorContext {
  effects: Effects;
  agent: Conductor;
  prompts: Prompts;
  pool: Worker[];
  /** Whether the caller is the policy, in which case nothing that it decides is put right. */
  external: boolean;
}

/** Records a decision that is all in its event, and returns the event as it was first recorded. */
export function announce<Type extends EventType>(
  { effects }: ConductorContext,
  key: string,
  decide: () => BodyOf<Type> & { type: Type },
): BodyOf<Type> {
  const { attempt } = effects;
  const { seq } = attempt.record.find(key) ?? attempt.append(key, { event: decide() });
  return attempt.record.journal.body<Type>(seq);
}

/** The run's input, with as much of the conversation as a third of `room` holds, or its latest. */
export function questionOf({ effects }: ConductorContext, room: number): (clip: Clip) => Question {
  const earlier: Question["earlier"] = [];
  let tokens = 0;
  for (const { input, output } of effects.history(EXCHANGES_SHOWN).reverse()) {
    const reply = textOf(output);
    tokens += estimateTokens(input + reply);
    if (earlier.length > 0 && tokens > room / 3) break;
    earlier.unshift({ task: input, reply });
  }
  return (clip) => ({
    earlier: earlier.map(({ task, reply }) => ({ task: clip(task), reply: clip(reply) })),
    text: clip(effects.input),
  });
}
