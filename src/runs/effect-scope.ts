import type { ModelDelta } from "../api/events.ts";
import type { Shelf } from "../interpreter/cell.ts";
import type { Attempt } from "./attempt.ts";
import type { Meter } from "./meter.ts";
import type { Servers } from "./servers.ts";
import type { World } from "./world.ts";

/** What the effects of one attempt work with. */
export interface EffectScope {
  attempt: Attempt;
  meter: Meter;
  servers: Servers;
  world: World;
  shelf: Shelf;
  publish(delta: ModelDelta): void;
  /** Queues a request until fewer than the allowed number are under way. */
  limit<Result>(send: () => Promise<Result>): Promise<Result>;
}
