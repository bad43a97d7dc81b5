import type { UndeliveredCallback } from "../../api/callbacks.ts";
import type { FileRef } from "../../api/files.ts";
import { hasEnded, type Run } from "../../api/runs.ts";
import type { Trajectory, TrajectoryCall } from "../../api/trajectories.ts";
import type { Answer } from "../../api/waits.ts";
import type { Database } from "../../storage/database.ts";
import { BlobSwapSpace } from "../../storage/swap-space.ts";
import type { Lease } from "../../tenants/admission/admission.ts";
import { sendCallback } from "../../webhooks/callback.ts";
import type { Policy } from "../effects/effects.ts";
import { SessionFiles } from "../files/session-files.ts";
import type { Action, Recording } from "../journal/actions.ts";
import type { Change, Outcome } from "../journal/keys.ts";
import type { NewRun, RunRow } from "../journal/run-store.ts";
import { SessionStore } from "../journal/session-store.ts";
import { actionsOf, REPLAY_KEY, recordingOf } from "../replay/recording.ts";
import {
  type Activity,
  type ChildNews,
  childOf,
  type SessionServices,
} from "../session-services.ts";
import { ParentLink, type ParentReply } from "../spending/parent-link.ts";
import { SpanExporter } from "../tracing/exporter.ts";
import { activityOf } from "../views/activity.ts";
import { changesOf } from "../views/changes.ts";
import { Feed } from "../views/feed.ts";
import { type ChildRun, servedOf } from "../views/served.ts";
import { callsOf, trajectoriesOf } from "../views/trajectory.ts";
import { type Answerer, checkMayAnswer, isNewAnswer } from "./answers.ts";
import { Driver } from "./driver.ts";
import { isStopping, Lifecycle } from "./lifecycle.ts";
import { Outbox, type OutboxMessage } from "./outbox.ts";
import { SlackThread } from "./slack-thread.ts";
import { Watchdog } from "./watchdog.ts";

const cancelled = (message: string): Outcome => ({
  status: "cancelled",
  error: { code: "cancelled", message },
});

/** A session that exists: its queue of runs, and what callers and the alarm can do to it. */
export class OpenSession {
  readonly store: SessionStore;
  readonly slack: SlackThread;
  readonly files: SessionFiles;
  readonly #services: SessionServices;
  readonly #feed: Feed;
  readonly #outbox: Outbox;
  readonly #spans: SpanExporter;
  readonly #lifecycle: Lifecycle;
  readonly #driver: Driver;
  readonly #watchdog: Watchdog;
  readonly #parent = new ParentLink(() => this.#announce());
  /** Of a change of status, or of a report for the parent. */
  #news = Promise.withResolvers<void>();
  #closed = false;

  constructor(database: Database, services: SessionServices, policy: Policy) {
    const store = new SessionStore(database, services.session);
    this.store = store;
    this.#services = services;
    this.slack = new SlackThread(store, services, (run, wait, answer, by) =>
      this.answer(run, wait, answer, { by }),
    );
    this.#feed = new Feed(store.journal);
    this.#outbox = new Outbox(
      database,
      (id, message, untried) => this.#deliver(id, message, untried),
      () => this.#watchdog.arm(),
    );
    this.#spans = new SpanExporter(
      database,
      store,
      services,
      () => this.#closed || this.#watchdog.arm(),
    );
    this.files = new SessionFiles(store, services, () => this.#changed());
    this.#watchdog = new Watchdog(
      store,
      [this.#outbox, this.#spans],
      this.files,
      services,
      () => this.#driver.waitedMs,
    );
    this.#lifecycle = new Lifecycle(store, this.#outbox, this.#spans);
    this.#driver = new Driver({
      store,
      services,
      policy,
      files: this.files,
      swapSpace: new BlobSwapSpace(database, services.flush),
      lifecycle: this.#lifecycle,
      parent: this.#parent,
      publish: (delta) => this.#feed.publish(delta),
      changed: () => this.#changed(),
    });
  }

  enqueue(run: NewRun, input: string, lease: Lease | null, interrupt: boolean): void {
    for (const row of interrupt ? this.store.runs.open() : []) {
      this.#driver.end(this.store.record(row), cancelled(`It was interrupted by ${run.id}.`));
    }
    this.#lifecycle.queue(run, input);
    this.#driver.drive(lease);
  }

  run(id: string): Run {
    return this.store.view(this.store.row(id));
  }

  /** Resolves once the run has ended, waits, or is queued behind one that waits. */
  async atRest(id: string): Promise<Run> {
    this.#driver.drive();
    while (!this.isAtRest(id)) await this.#news.promise;
    return this.run(id);
  }

  isAtRest(id: string): boolean {
    return hasEnded(this.store.row(id).status) || this.store.head?.status === "waiting";
  }

  answer(runId: string, id: string, answer: Answer, answerer: Answerer): void {
    this.#expireWaits();
    const row = this.store.row(runId);
    const record = this.store.record(row);
    checkMayAnswer(answerer, row.agent, record.openWaits.get(id)?.wait);
    if (isNewAnswer(record, hasEnded(row.status) || isStopping(record), id, answer)) {
      this.#driver.answer(row, id, answer, answerer.by);
    }
  }

  /** The parent has checked the answer, and a wait that has ended here meanwhile needs none. */
  relayAnswer(runId: string, id: string, answer: Answer): void {
    const { head } = this.store;
    if (head?.id === runId && this.store.record(head).openWaits.has(id)) {
      this.#driver.answer(head, id, answer);
    }
  }

  /** Lets the calls that wait for the user's credential at this server look for it again. */
  credentialChanged(server: string): void {
    const { head } = this.store;
    if (!head) return;
    for (const wait of this.store.record(head).waits) {
      if (wait.kind !== "authorization" || wait.server !== server) continue;
      this.relayAnswer(head.id, wait.id, { outcome: "approved" });
    }
  }

  /** Resolves once the run has ended, and so its workers have stopped. */
  cancel(id: string, message = "It was cancelled by its caller."): Promise<Run> {
    const row = this.store.row(id);
    if (!hasEnded(row.status)) this.#driver.end(this.store.record(row), cancelled(message));
    return this.atRest(id);
  }

  async cancelForParent(): Promise<ChildRun | null> {
    const row = this.#childRun;
    if (!row) return null;
    return this.#forParent(await this.cancel(row.id, "The run that it worked for has ended."));
  }

  #forParent(run: Run): ChildRun {
    return { ...run, served: servedOf(this.store.record(this.store.row(run.id))) };
  }

  async newsForParent(id: string, reply?: ParentReply): Promise<ChildNews> {
    if (reply) this.#parent.answer(reply);
    // A parent that starts to follow again has forgotten what is reserved here.
    else this.#driver.meter?.resendReservations();
    this.#driver.drive();
    while (!this.isAtRest(id)) {
      const { report } = this.#parent;
      if (report) return { report };
      await this.#news.promise;
    }
    return { run: this.#forParent(this.run(id)) };
  }

  changes(id: string): Promise<Change[]> {
    return changesOf(this.store.ended(id).record, this.#services, { brief: true });
  }

  async changesForParent(): Promise<Change[]> {
    const row = this.#childRun;
    return row ? changesOf(this.store.record(row), this.#services) : [];
  }

  trajectories(id: string): Promise<Trajectory[]> {
    return trajectoriesOf(this.store, id, this.#services);
  }

  async callsForParent(): Promise<TrajectoryCall[]> {
    const row = this.#childRun;
    return row ? callsOf(this.store.record(row), this.#services) : [];
  }

  async actionsForParent(): Promise<Action[]> {
    const row = this.#childRun;
    return row ? actionsOf(this.store.record(row), this.#services) : [];
  }

  /** Without an `id`, of the replay that the session was made for. */
  recording(id = this.store.runs.withIdempotencyKey(REPLAY_KEY)?.id ?? ""): Promise<Recording> {
    return recordingOf(this.store, id, this.#services);
  }

  filesForParent(): FileRef[] {
    const row = this.#childRun;
    return row ? this.store.files.writtenBy(row.id).map((name) => this.files.get(name)) : [];
  }

  async activityForParent(most: number): Promise<Activity | undefined> {
    const row = this.#childRun;
    return row && activityOf(this.store.record(row), this.#services, { most });
  }

  /** Without `run`, it follows the whole session for as long as the client stays. */
  stream(after: number, run?: string, done = () => run !== undefined && this.isAtRest(run)) {
    return this.#feed.open({ after, run, done });
  }

  undeliveredCallbacks(run: string): UndeliveredCallback[] {
    return this.#outbox
      .of(this.store.row(run).id)
      .flatMap(({ id, message, attempts, error, dueAt }) => {
        if (message.kind !== "callback" && message.kind !== "post") return [];
        const next_attempt_at = dueAt === null ? null : new Date(dueAt).toISOString();
        return { id, type: message.type, attempts, error, next_attempt_at };
      });
  }

  /** It only starts things: a run inside the alarm would hold up every other timer. */
  alarm(): void {
    if (this.#closed) return;
    this.#watchdog.rang();
    this.#expireWaits();
    this.#driver.meter?.budget.refresh();
    this.#driver.drive();
  }

  isIdleSince(time: number): boolean {
    const owes = this.#outbox.sending || this.#outbox.dueAt !== null;
    return !owes && !this.store.head && this.store.journal.lastAt < time;
  }

  /** Ends everything, erases the children and the files, and pays what is owed. Its storage can then go. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const row of this.store.runs.open()) {
      this.#driver.endNow(this.store.record(row), cancelled("Its session was deleted."));
    }
    this.#announce();
    await Promise.all([this.#outbox.close(), this.#spans.close()]);

    for (const { run, event } of this.store.journal.entriesOf(["child.started"])) {
      await childOf(this.#services, run, event.child).erase();
    }
    await this.files.erase();
    this.#feed.close();
  }

  /** A child session has one run, or none until its parent has started it. */
  get #childRun(): RunRow | undefined {
    return this.store.runs.after(0, 1)[0];
  }

  #expireWaits(): void {
    const { head } = this.store;
    if (!head) return;
    for (const { id, expires_at } of this.store.record(head).waits) {
      if (expires_at && Date.parse(expires_at) <= Date.now()) {
        this.relayAnswer(head.id, id, { outcome: "expired" });
      }
    }
  }

  #changed(): void {
    if (this.#closed) return;
    this.#outbox.flush();
    this.#spans.flush();
    this.files.sweep();
    this.#watchdog.arm();
    this.#announce();
  }

  #announce(): void {
    this.#news.resolve();
    this.#news = Promise.withResolvers();
  }

  async #deliver(id: string, message: OutboxMessage, untried = false): Promise<void> {
    const services = this.#services;
    switch (message.kind) {
      case "settle":
        // A local Baton has one thread, on which settling would otherwise come before the reply.
        // But the next run's lease has to count this one's usage.
        if (!this.store.head) await new Promise((resolve) => setTimeout(resolve, 0));
        return services.tenant.settle(message.report, message.entry);
      case "index":
        return services.tenant.indexRun(message.entry);
      case "cancel_child":
        return void (await services.child(message.session).cancelChild());
      case "post":
        return this.slack.post(message.to, id, message.post, !untried);
      case "callback": {
        const callback = JSON.parse(await services.vault.open(message.callback));
        return sendCallback(callback, id, message.body, services.fetch);
      }
    }
  }
}
