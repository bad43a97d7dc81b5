import type { z } from "zod";
import type * as replays from "../src/api/replays.ts";
import { paidOnce, type RunOptions } from "./session.ts";
import { segment, type Transport } from "./transport.ts";

export type ReplayRequest = z.input<typeof replays.ReplayRequest>;
export type Replay = replays.Replay;

/** Candidates that are run against past runs, with no call sent to any tool. */
export class Replays {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /**
   * Resolves to the report once the candidate has ended; with `background`, at once.
   *
   * @example
   * const { verdict } = await baton.replays.start({ session: run.session, run: run.id, agent: "small" });
   */
  start(request: ReplayRequest, options: RunOptions = {}): Promise<Replay> {
    return this.#transport.json(paidOnce("/v1/replays", request, options));
  }

  async get(id: string): Promise<Replay> {
    return this.#transport.json({ method: "GET", path: `/v1/replays/${segment(id)}` });
  }
}
