import { BatonError } from "../api/errors.ts";
import { isInitialized } from "../storage/formats.ts";
import { SHARED } from "../tenants/config/sharing.ts";
import { readState, writeState } from "../tenants/state.ts";
import { databaseOf } from "./database.ts";
import type { Env } from "./env.ts";
import { openTenant, type TenantParts } from "./tenant-parts.ts";

const HOUR_MS = 3_600_000;

/**
 * Whether a tenant exists, and its one alarm, which starts scheduled runs, erases what is past
 * retention or deleted (users too), indexes the runs of earlier releases, and embeds the catalog.
 */
export class TenantLife {
  readonly env: Env;
  readonly #ctx: DurableObjectState;
  readonly #storage: DurableObjectStorage;
  readonly #holdsShared: boolean;
  #parts: TenantParts | undefined;
  #deleting = false;
  /** While the alarm is running: the earliest time that the next has been asked for. */
  #nextAlarm: number | undefined;

  constructor(ctx: DurableObjectState, env: Env) {
    this.env = env;
    this.#ctx = ctx;
    this.#storage = ctx.storage;
    this.#holdsShared = ctx.id.equals(env.TENANT.idFromName(SHARED));
  }

  /** Opened on first use: a constructor that threw would take the alarm with it. */
  get stored(): TenantParts | undefined {
    if (this.#parts) return this.#parts;
    return this.#holdsShared || isInitialized(databaseOf(this.#storage)) ? this.open() : undefined;
  }

  get unlessDeleted(): TenantParts | undefined {
    const parts = this.stored;
    return this.#deleting ? undefined : parts;
  }

  get live(): TenantParts {
    const parts = this.unlessDeleted;
    if (parts) return parts;
    throw new BatonError("unauthorized", "This tenant was deleted.");
  }

  /** The parts, with the shared configuration up to date. */
  async current(): Promise<TenantParts> {
    const { copy, functionServer } = this.live;
    await (copy ?? functionServer)?.update();
    return this.live;
  }

  open(): TenantParts {
    this.#parts = openTenant(databaseOf(this.#storage), this.env, this.#holdsShared, (time) =>
      this.wakeBy(time),
    );
    this.#deleting = readState(this.#parts.database, "deleting");
    return this.#parts;
  }

  /** From here on the tenant refuses everything. The alarm does the erasing. */
  async erase(): Promise<void> {
    if (!this.stored) return;
    writeState(this.stored.database, "deleting", true);
    this.#deleting = true;
    await this.#storage.setAlarm(Date.now());
  }

  /**
   * The platform repeats an alarm that a crash cut short only if no other was set meanwhile. So the
   * next is set last, or a far one, as for retention, could take the place of a schedule's.
   */
  async sweep(): Promise<void> {
    let next: number;
    this.#nextAlarm = Infinity;
    try {
      await this.#work();
      next = this.#nextAlarm;
    } finally {
      this.#nextAlarm = undefined;
    }
    if (next < Infinity) await this.wakeBy(next);
  }

  async #work(): Promise<void> {
    const sessions = this.stored?.sessions;
    if (!sessions) return;
    const { scheduler } = this.unlessDeleted ?? {};
    const isScheduled = (scheduler?.store.wakeAt ?? Infinity) <= Date.now();
    const due = await scheduler?.work();
    if (due) await this.wakeBy(due);
    const deleting = this.#deleting;
    const next = await (deleting ? sessions.eraseAll(Date.now()) : this.#eraseExpired(isScheduled));
    if (next !== null) await this.wakeBy(next);
    else if (deleting) {
      await this.#storage.deleteAll();
      this.#parts = undefined;
    }
    await this.wakeSessions();
    const erasing = await this.unlessDeleted?.userData.sweep(Date.now());
    if (erasing) await this.wakeBy(erasing);
    const more = await this.unlessDeleted?.runs.backfill();
    if (more) await this.wakeBy(more);
    await this.unlessDeleted?.embeddings.work();
    await this.wakeToEmbed();
  }

  /** Tells the sessions whose user now has the credential that they wait for. */
  async wakeSessions(): Promise<void> {
    const waits = this.unlessDeleted?.credentialWaits;
    if (!waits?.anyDue) return;
    const again = await waits.wake(Date.now());
    if (again !== null) await this.wakeBy(again);
  }

  /** It reads the whole list of sessions, which schedules must not make it do every minute. */
  async #eraseExpired(isScheduled: boolean): Promise<number | null> {
    const { database, sessions } = this.live;
    if (!isScheduled) return sessions.eraseExpired(Date.now());
    const due = readState(database, "sweptAt") + HOUR_MS;
    if (due > Date.now()) return due;
    const next = await sessions.eraseExpired(Date.now());
    if (next === null || next > Date.now()) writeState(database, "sweptAt", Date.now());
    return next;
  }

  refreshStaleServers(): void {
    this.#ctx.waitUntil(this.live.servers.refreshStale(Date.now()));
  }

  async wakeToEmbed(): Promise<void> {
    const due = this.unlessDeleted?.embeddings.dueAt();
    if (due !== undefined) await this.wakeBy(due);
  }

  async wakeBy(time: number): Promise<void> {
    if (this.#nextAlarm !== undefined) {
      this.#nextAlarm = Math.min(this.#nextAlarm, time);
      return;
    }
    const set = await this.#storage.getAlarm();
    if (set === null || set > time) await this.#storage.setAlarm(time);
  }
}
