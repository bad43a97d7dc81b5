import type { Conductor } from "../api/agents.ts";
import type { Effects } from "../runs/effects/effects.ts";
import type { ConductorHistory } from "./history.ts";
import type { Worker } from "./pool.ts";
import type { Prompts } from "./prompts.ts";

/** What every part of one conductor's run works with. */
export interface ConductorContext {
  effects: Effects;
  agent: Conductor;
  prompts: Prompts;
  pool: Worker[];
  history: ConductorHistory;
  /** Whether the caller is the policy, in which case nothing that it decides is put right. */
  external: boolean;
}
