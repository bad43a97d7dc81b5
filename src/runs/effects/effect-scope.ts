import type { ModelDelta } from "../../api/events.ts";
import type { SwapSpace } from "../../interpreter/cell.ts";
import type { RunFiles } from "../files/run-files.ts";
import type { SessionServices } from "../session-services.ts";
import type { Meter } from "../spending/meter.ts";
import type { Attempt } from "./attempt.ts";
import type { ServerConnections } from "./servers.ts";

/** What the effects of one attempt work with. */
export interface EffectScope {
  attempt: Attempt;
  files: RunFiles;
  meter: Meter;
  servers: ServerConnections;
  services: SessionServices;
  swapSpace: SwapSpace;
  publish(delta: ModelDelta): void;
  /** Queues a request until fewer than the allowed number are under way. */
  limit<Result>(send: () => Promise<Result>): Promise<Result>;
}
