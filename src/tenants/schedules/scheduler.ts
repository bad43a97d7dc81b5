import { BatonError, httpStatus, isBatonError } from "../../api/errors.ts";
import { log, logFault } from "../../api/log.ts";
import { hasEnded, type Run, RunRequest, type RunStatus } from "../../api/runs.ts";
import type { Schedule, ScheduleConfig } from "../../api/schedules.ts";
import type { Vault } from "../security/vault.ts";
import { maskUrl } from "../servers/server-secrets.ts";
import { dueTimeAfter, firstDueTime, isSameTiming } from "./due-times.ts";
import type { ScheduledRun, ScheduleStore, StoredSchedule } from "./schedule-store.ts";

/**
 * A session calls its tenant back to be admitted, and calls in both directions grow one chain of
 * subrequests, whose depth is limited. So an alarm starts one batch, and the next alarm the next.
 */
const BATCH = 20;
const RETRY_MS = { least: 2000, most: 15 * 60_000 };

export interface SchedulerParts {
  store: ScheduleStore;
  vault: Vault;
  /** Throws unless the agent and the user can be named now. */
  checkNames(config: ScheduleConfig): void;
  /** From the session itself, since the index may lag. Undefined if that was deleted. */
  statusOf(run: ScheduledRun): Promise<RunStatus | undefined>;
  /** Gives the same run again for the same id. A refusal means that there is no such run. */
  start(run: ScheduledRun, request: RunRequest): Promise<Run>;
}

/** Saves schedules, and starts one run for each due time. */
export class Scheduler {
  readonly store: ScheduleStore;
  readonly #parts: SchedulerParts;

  constructor(parts: SchedulerParts) {
    this.store = parts.store;
    this.#parts = parts;
  }

  /** The alarm is set before the schedule is stored, so that no crash leaves it without one. */
  async put(
    name: string,
    given: ScheduleConfig,
    wakeBy: (time: number) => Promise<void>,
    check = () => {},
  ): Promise<Schedule> {
    const callback =
      given.callback && (await this.#parts.vault.seal(JSON.stringify(given.callback)));
    const config = { ...given, callback: given.callback && { url: maskUrl(given.callback.url) } };
    const dueAt = firstDueTime(config, Date.now());
    await wakeBy(dueAt);
    check();
    this.#parts.checkNames(given);

    const before = this.store.find(name);
    const stored = { lastRun: null, lastError: null, dueAt, wakeAt: dueAt, ...before };
    if (before && !isSameTiming(before.config, config)) {
      stored.dueAt = dueAt;
      if (!before.starting) stored.wakeAt = dueAt;
    }
    // The new user's export must not name the sessions of the one before.
    if (before?.config.user !== config.user) {
      Object.assign(stored, { lastRun: null, lastError: null });
    }
    const saved = { ...stored, name, config, callback };
    if (before) this.store.write(saved);
    else this.store.add(saved);
    return this.store.view(name);
  }

  /** The body that would save it again, with its callback's secrets. */
  async saved(name: string): Promise<ScheduleConfig> {
    const { config, callback } = this.store.get(name);
    return { ...config, callback: callback && JSON.parse(await this.#parts.vault.open(callback)) };
  }

  /** Starts what is due. Returns when to be called again. */
  async work(): Promise<number | null> {
    const names = this.store.toWake(Date.now(), BATCH);
    await Promise.all(names.map((name) => this.#fire(name)));
    return this.store.wakeAt;
  }

  async #fire(name: string): Promise<void> {
    const { store, vault, start } = this.#parts;
    const woken = store.get(name);
    const dueAt = woken.starting ? Date.parse(woken.starting.due_at) : (woken.dueAt ?? 0);
    /** It may have been saved or deleted during any wait. */
    const current = () => {
      const stored = store.find(name);
      const isSame = stored?.starting ? true : stored?.dueAt === dueAt;
      return isSame ? stored : undefined;
    };
    try {
      if (!woken.starting) await this.#refuseOverlap(woken);
      const stored = current();
      if (!stored) return;
      const starting = stored.starting ?? newRun(stored, dueAt);
      if (!stored.starting) store.write({ ...stored, starting });
      const callback = stored.callback && JSON.parse(await vault.open(stored.callback));
      const labels = { schedule: name, due_at: starting.due_at };
      const run = await start(starting, requestOf({ ...stored.config, callback }, labels));
      const after = current();
      // The run stands for every time that was due before it began, however many were missed.
      const started = after && pastTime(after, dueAt, Date.parse(run.created_at));
      if (started) store.write({ ...started, lastRun: starting, lastError: null });
    } catch (error) {
      const stored = current();
      if (stored) store.write(afterError(stored, dueAt, error));
    }
  }

  async #refuseOverlap({ config, lastRun }: StoredSchedule): Promise<void> {
    if (config.overlap === "allow" || !lastRun) return;
    const status = await this.#parts.statusOf(lastRun);
    if (!status || hasEnded(status)) return;
    throw new BatonError(
      "conflict",
      `This time was skipped, since the last run is still ${status}. Let ${lastRun.id} end, cancel it, or set overlap to "allow".`,
    );
  }
}

export function requestOf(config: ScheduleConfig, labels: Record<string, string>): RunRequest {
  const { cron: _cron, session: _session, overlap: _overlap, metadata, ...fields } = config;
  return RunRequest.parse({ ...fields, metadata: { ...metadata, ...labels } });
}

export function newRun(
  { name, config }: Pick<StoredSchedule, "name" | "config">,
  dueAt: number,
): ScheduledRun {
  const random = crypto.randomUUID().replaceAll("-", "");
  const session = config.session ?? `schedule:${name.slice(0, 80)}:${random}`;
  return { id: `run_${random}`, session, due_at: new Date(dueAt).toISOString() };
}

/** Moves on from a due time to the first after `time`, unless a new timing has already done so. */
function pastTime(stored: StoredSchedule, dueAt: number, time: number): StoredSchedule {
  const next =
    stored.dueAt === dueAt ? dueTimeAfter(stored.config, Math.max(dueAt, time)) : stored.dueAt;
  return { ...stored, starting: undefined, dueAt: next, wakeAt: next };
}

/** A rate limit and a fault pass, so the run is tried again. Any other refusal skips the time. */
function afterError(stored: StoredSchedule, dueAt: number, error: unknown): StoredSchedule {
  const now = Date.now();
  const known = isBatonError(error) ? error : undefined;
  const refused = known !== undefined && httpStatus(known) < 500;
  const { code = "internal", message = "An internal error held the run up." } = known ?? {};
  if (refused) log("schedule_refused", { schedule: stored.name, code });
  else logFault("schedule_failed", error, { schedule: stored.name });

  const failed = { ...stored, lastError: { code, message, due_at: new Date(dueAt).toISOString() } };
  if (refused && (code !== "rate_limited" || stored.dueAt !== dueAt)) {
    return pastTime(failed, dueAt, now);
  }
  // The pause grows with the delay, or thousands that share a low rate would each ask every minute.
  const pause = Math.max(
    1000 * (known?.retryAfterSeconds ?? 0),
    RETRY_MS.least,
    Math.min(RETRY_MS.most, ((now - dueAt) / 2) * Math.random()),
  );
  const starting = refused ? undefined : stored.starting;
  return { ...failed, starting, wakeAt: now + Math.round(pause) };
}
