import type { Conductor } from "../api/agents.ts";
import type { BodyOf, EventType } from "../api/events.ts";
import type { Effects } from "../runs/effects.ts";
import type { Worker } from "./pool.ts";
import type { Prompts } from "./prompts.ts";
import type { Recollection } from "./recollection.ts";

/** What every part of one conductor's run works with. */
export interface ConductorContext {
  effects: Effects;
  agent: Conductor;
  prompts: Prompts;
  pool: Worker[];
  recollection: Recollection;
  /** Whether the caller is the policy, in which case nothing that it decides is put right. */
  external: boolean;
}

/** Records a decision that is all in its event, and returns the event as it was first recorded. */
export async function announce<Type extends EventType>(
  { effects }: ConductorContext,
  key: string,
  decide: () => Announced<Type> | Promise<Announced<Type>>,
): Promise<BodyOf<Type>> {
  const { attempt } = effects;
  const { seq } =
    attempt.record.find(key) ??
    attempt.append(key, { event: await attempt.work(async () => decide()) });
  return attempt.record.journal.body<Type>(seq);
}

type Announced<Type extends EventType> = BodyOf<Type> & { type: Type };
