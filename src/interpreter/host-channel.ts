import type { CellHost } from "./cell.ts";
import { CELL_LIMITS } from "./limits.ts";
import type { Wait } from "./messages.ts";

/** A cell's dealings with its host, and its clock, which moves only here. */
export class HostChannel {
  now: number;
  readonly #host: CellHost;
  #lastId = -1;
  #outstanding = 0;
  #sleptMs = 0;
  #timers = 0;

  constructor(host: CellHost, now: number) {
    this.#host = host;
    this.now = now;
  }

  /** Whether the driver could have sent this: ids that rise, and something to wait for. */
  allows({ requests, timeout }: Wait): boolean {
    const rising = requests.every(({ id }, at) => id > (requests[at - 1]?.id ?? this.#lastId));
    return rising && (timeout !== null || this.#outstanding + requests.length > 0);
  }

  /** Starts the requests, and returns what Python reads when its wait is over. */
  async next({ requests, timeout }: Wait): Promise<object> {
    if (requests.length > 0) this.#host.start(requests);
    this.#lastId = requests.at(-1)?.id ?? this.#lastId;
    this.#outstanding += requests.length;

    const refused = timeout !== null && this.#refuseTimer(timeout);
    if (refused) return { refused };
    const deadline = timeout === null ? null : this.now + timeout;
    const delivery = await this.#host.next(deadline);
    this.now = Math.max(this.now, delivery?.at ?? deadline ?? this.now);
    if (!delivery) {
      this.#timers++;
      return {};
    }
    this.#outstanding--;
    return { id: delivery.id, ...delivery.reply };
  }

  /** Time spent on a tool is not sleep, even under a timeout. */
  #refuseTimer(timeout: number): string | null {
    if (this.#timers >= CELL_LIMITS.timers) {
      return `a cell may sleep at most ${CELL_LIMITS.timers} times`;
    }
    if (this.#outstanding > 0) return null;
    if (this.#sleptMs + timeout > CELL_LIMITS.sleepMs) {
      return `a cell may sleep at most ${CELL_LIMITS.sleepMs / 1000} seconds in all`;
    }
    this.#sleptMs += timeout;
    return null;
  }
}
