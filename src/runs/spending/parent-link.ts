import { BatonError, type ErrorCode } from "../../api/errors.ts";
import type { Usage } from "../../api/usage.ts";

/** Longer than a parent can be at rest while its child goes on: a call is held open for 10 minutes. */
const PATIENCE_MS = 15 * 60_000;

/** Where a child's run stands, its own workers included. */
export interface ChildUsage {
  usage: Usage;
  /** The most that its model calls in flight can add. */
  reserved: Usage;
  /** The most that the call which it wants to start can add. */
  wanted?: Usage;
}

export type ChildReport = ChildUsage & { id: string };

/** `granted` is false while calls in flight have reserved all that the caps leave. */
export type ParentReply = { id: string } & (
  | { granted: boolean }
  | { error: { code: ErrorCode; message: string } }
);

/**
 * Where a child leaves a report for its parent to collect. A child never calls its parent:
 * Cloudflare counts an object's calls as made by its newest request, so calls in both directions
 * would add to one chain until it passed the limit on the depth of subrequests.
 */
export class ParentLink {
  readonly #onReport: () => void;
  #open: { report: ChildReport; resolve(reply: ParentReply): void } | null = null;

  constructor(onReport: () => void) {
    this.#onReport = onReport;
  }

  /** It stays until it is answered, so that a parent which crashed finds it again. */
  get report(): ChildReport | undefined {
    return this.#open?.report;
  }

  answer(reply: ParentReply): void {
    if (this.#open?.report.id !== reply.id) return;
    this.#open.resolve(reply);
    this.#open = null;
  }

  /** One at a time. Resolves with whether the wanted call may start, and throws if it never may. */
  async send(childUsage: ChildUsage, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    const id = crypto.randomUUID();
    const { promise, resolve } = Promise.withResolvers<ParentReply>();
    const message = "The run that it worked for no longer follows it.";
    const giveUp = () => this.answer({ id, error: { code: "conflict", message } });
    const timer = setTimeout(giveUp, PATIENCE_MS);
    signal.addEventListener("abort", giveUp);
    this.#open = { report: { ...childUsage, id }, resolve };
    this.#onReport();
    const reply = await promise;
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
    signal.throwIfAborted();
    if ("error" in reply) throw new BatonError(reply.error.code, reply.error.message);
    return reply.granted;
  }
}
