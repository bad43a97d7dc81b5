import { DurableObject } from "cloudflare:workers";
import pLimit from "p-limit";
import { type Solution, solutionOf } from "../agent/library/solution.ts";
import type { UndeliveredCallback } from "../api/callbacks.ts";
import type { Event } from "../api/events.ts";
import type { FileRef, SessionFile } from "../api/files.ts";
import type { Transcript } from "../api/grades.ts";
import type { Page } from "../api/json.ts";
import { type Run, RunRequest, type SessionState, type Variable } from "../api/runs.ts";
import type { Trajectory, TrajectoryCall } from "../api/trajectories.ts";
import type { Answer } from "../api/waits.ts";
import { receive, type Upload } from "../runs/files/upload.ts";
import type { Action, Recording } from "../runs/journal/actions.ts";
import type { Change } from "../runs/journal/keys.ts";
import { type StartingPoint, startingPointOf } from "../runs/replay/starting-point.ts";
import { repeatOf, type Submission } from "../runs/session/admit.ts";
import type { Answerer } from "../runs/session/answers.ts";
import { Intake } from "../runs/session/intake.ts";
import { checkVisitor, type SessionAddress, type Visitor } from "../runs/session/ownership.ts";
import type { OpenSession } from "../runs/session/session.ts";
import type { Activity, ChildNews, ChildTask } from "../runs/session-services.ts";
import type { ParentReply } from "../runs/spending/parent-link.ts";
import { changeText, PAST_WORDS } from "../runs/views/change-text.ts";
import { chatFeed, chatPauses, latestRuns } from "../runs/views/chat-feed.ts";
import { type ChildAddress, type Export, exportSession, wholeEvent } from "../runs/views/export.ts";
import { indexEntries, indexEntry } from "../runs/views/index-entry.ts";
import type { ChildRun } from "../runs/views/served.ts";
import { transcriptOf } from "../runs/views/transcript.ts";
import type { RunEntry } from "../tenants/runs/run-entry.ts";
import type { Indexable } from "../tenants/runs/run-search.ts";
import type { SlackClick, SlackMessage } from "../webhooks/slack/events.ts";
import type { ApprovalDecision } from "../webhooks/slack/posts.ts";
import { keepingAlarm } from "./alarms.ts";
import { databaseOf } from "./database.ts";
import type { Env } from "./env.ts";
import { receiveExactJson } from "./exact-rpc.ts";
import { runPolicy } from "./policy.ts";
import { type ChildObject, servicesOf } from "./session-services.ts";

/** How a caller wants to hear of a run: at once, when it ends or waits, or event by event. */
export type ReplyMode = { mode: "background" | "wait" } | { mode: "stream"; after?: number };
export type RunReply = { run: Run; accepted: boolean } | { stream: ReadableStream<Uint8Array> };

/** Only a byte stream can cross between objects, and one written in JavaScript holds 16 KB as it waits. */
const forRpc = (stream: ReadableStream<Uint8Array>) =>
  stream.pipeThrough(new IdentityTransformStream());

/** The methods that make the session if there is none. */
const CREATING = ["startRun", "putFile"];

/** One conversation. It stores nothing until its tenant admits a first run, or a file. */
export class Session extends DurableObject<Env> implements ChildObject, Indexable {
  readonly #intake = new Intake(
    databaseOf(this.ctx.storage),
    (address) => servicesOf(address, this.env, this.ctx.storage),
    runPolicy,
  );
  /** Admitting and erasing wait on other objects, and must not overlap or change places. */
  readonly #inTurn = pLimit(1);

  static {
    receiveExactJson(Session.prototype);
  }

  /** How every call that a token makes comes in, so that no method needs a check of its own. */
  visit(visitor: Visitor, method: string, values: unknown[]): unknown {
    checkVisitor(this.#intake.ownership, visitor, CREATING.includes(method));
    return (this[method as keyof Session] as (...values: unknown[]) => unknown)(...values);
  }

  async startRun(
    address: SessionAddress,
    submission: Submission,
    replyMode: ReplyMode,
  ): Promise<RunReply> {
    const id = await this.#inTurn(() => this.#intake.accept(address, submission));
    return this.#reply(id, replyMode, this.#existing.store.row(id).firstSeq - 1);
  }

  resumeRun(
    run: string,
    wait: string,
    answer: Answer,
    answerer: Answerer,
    replyMode: ReplyMode,
  ): Promise<RunReply> {
    const before = this.#existing.store.journal.lastSeq;
    this.#existing.answer(run, wait, answer, answerer);
    return this.#reply(run, replyMode, before);
  }

  /** A message in the session's Slack thread answers a question, starts a run, or neither: once. */
  slackMessage(address: SessionAddress, submission: Submission, said: SlackMessage): Promise<void> {
    return this.#inTurn(async () => {
      const session = this.#stored;
      if (session && (repeatOf(session.store, submission) || session.slack.takeAsAnswer(said)))
        return;
      if (said.input !== undefined) await this.#intake.accept(address, submission);
    });
  }

  slackClick(click: SlackClick, approvers: string[]): ApprovalDecision | null {
    return this.#existing.slack.click(click, approvers);
  }

  cancelRun(run: string): Promise<Run> {
    return this.#existing.cancel(run);
  }

  getRun(run: string): Run {
    return this.#existing.run(run);
  }

  /** What a run that has ended changed, as a model is told of it. */
  async describeChanges(run: string): Promise<string> {
    return changeText(PAST_WORDS, await this.#existing.changes(run));
  }

  transcript(run: string): Transcript {
    return transcriptOf(this.#existing.store.ended(run).record);
  }

  trajectories(run: string): Promise<Trajectory[]> {
    return this.#existing.trajectories(run);
  }

  solution(run: string): Solution {
    return solutionOf(this.#existing.store.ended(run));
  }

  recording(run?: string): Promise<Recording> {
    return this.#existing.recording(run);
  }

  startingPoint(run: string): StartingPoint {
    return startingPointOf(this.#existing.store, run);
  }

  listRuns(after: number, limit: number): Page<Run> {
    return this.#existing.store.runPage(after, limit);
  }

  summary(): SessionState {
    return this.#existing.store.summary;
  }

  listEvents(after: number, limit: number): Page<Event> {
    return this.#existing.store.journal.page(after, limit);
  }

  getEvent(seq: number): Event {
    return wholeEvent(this.#existing.store, seq);
  }

  followEvents(after: number): ReadableStream<Uint8Array> {
    return forRpc(this.#existing.stream(after));
  }

  latestRuns(limit: number, before?: string): string[] {
    return latestRuns(this.#existing.store, limit, before);
  }

  /** A run's events from its first, as a chat needs them: those so far, or `live` until it pauses. */
  chatFeed(run: string, live: boolean): ReadableStream<Uint8Array> {
    const { store } = this.#existing;
    const done = () => !live || chatPauses(store, run);
    return forRpc(chatFeed(store, this.#existing.stream(store.row(run).firstSeq - 1, run, done)));
  }

  async mayHaveChanged(run: string): Promise<boolean> {
    const changes = await this.#existing.changes(run);
    return changes.some(({ outcome }) => outcome === "made" || outcome === "unknown");
  }

  listVariables(): Variable[] {
    return this.#existing.store.variables.index.summaries;
  }

  putFile(address: SessionAddress, upload: Upload): Promise<SessionFile> {
    return receive(upload, async (file) => {
      const { files } = await this.#inTurn(() => this.#intake.openForUpload(address, upload));
      return files.upload(file);
    });
  }

  async getFile(name: string): Promise<{ file: FileRef; body: ReadableStream<Uint8Array> }> {
    return this.#existing.files.download(name);
  }

  listFiles(after: string, limit: number): Page<SessionFile> {
    return this.#existing.store.files.page(after, limit);
  }

  deleteFile(name: string): void {
    this.#existing.files.delete(name);
  }

  listCallbacks(run: string): UndeliveredCallback[] {
    return this.#existing.undeliveredCallbacks(run);
  }

  export(address?: ChildAddress): Export {
    return exportSession(this.#existing, address);
  }

  async followChild(
    address: SessionAddress,
    task: ChildTask,
    reply?: ParentReply,
  ): Promise<ChildNews> {
    const { parent, lent, scheduled, replay, ...fields } = task;
    const submission = {
      id: `${parent.run}.${parent.child}`,
      request: RunRequest.parse(fields),
      parent,
      lent,
      scheduled,
      replay,
    };
    const id = await this.#inTurn(() => this.#intake.accept(address, submission));
    return this.#existing.newsForParent(id, reply);
  }

  async answerChild(run: string, wait: string, answer: Answer): Promise<void> {
    this.#stored?.relayAnswer(run, wait, answer);
  }

  async credentialChanged(server: string): Promise<void> {
    this.#stored?.credentialChanged(server);
  }

  async childChanges(): Promise<Change[]> {
    return this.#stored?.changesForParent() ?? [];
  }

  async childCalls(): Promise<TrajectoryCall[]> {
    return this.#stored?.callsForParent() ?? [];
  }

  async childActions(): Promise<Action[]> {
    return this.#stored?.actionsForParent() ?? [];
  }

  async childFiles(): Promise<FileRef[]> {
    return this.#stored?.filesForParent() ?? [];
  }

  async childActivity(most: number): Promise<Activity> {
    return (await this.#stored?.activityForParent(most)) ?? { lines: [], total: 0 };
  }

  cancelChild(): Promise<ChildRun | null> {
    return this.#inTurn(() => this.#stored?.cancelForParent() ?? null);
  }

  runEntry(id: string): Promise<RunEntry | null> {
    return this.#inTurn(() => {
      const store = this.#stored?.store;
      const row = store?.runs.get(id);
      return store && row ? indexEntry(store, row) : null;
    });
  }

  runEntries(after: number): ReturnType<Indexable["runEntries"]> {
    return this.#inTurn(() => {
      const store = this.#stored?.store;
      return store ? indexEntries(store, after) : { data: [], next: null };
    });
  }

  erase(user?: string): Promise<void> {
    return this.#inTurn(async () => {
      if (user === undefined || !this.#intake.isAnothers(user)) await this.#erase();
    });
  }

  eraseIfIdleSince(time: number): Promise<boolean> {
    return this.#inTurn(async () => {
      const idle = this.#stored?.isIdleSince(time) ?? true;
      if (idle) await this.#erase();
      return idle;
    });
  }

  override alarm(alarm?: AlarmInvocationInfo): Promise<void> {
    return keepingAlarm(this.ctx.storage, alarm, () => this.#stored?.alarm());
  }

  get #stored(): OpenSession | null {
    return this.#intake.stored;
  }

  get #existing(): OpenSession {
    return this.#intake.existing;
  }

  async #reply(id: string, replyMode: ReplyMode, after: number): Promise<RunReply> {
    const session = this.#existing;
    const heldUp = session.store.row(id).status === "queued" && session.isAtRest(id);
    if (replyMode.mode === "background" || heldUp) return { run: session.run(id), accepted: true };
    if (replyMode.mode === "stream")
      return { stream: forRpc(session.stream(replyMode.after ?? after, id)) };
    const run = await session.atRest(id);
    return { run, accepted: run.status === "queued" };
  }

  #erase(): Promise<void> {
    return this.#intake.erase(async () => {
      await this.ctx.storage.deleteAlarm();
      await this.ctx.storage.deleteAll();
    });
  }
}
