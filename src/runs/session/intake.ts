import { Buffer } from "node:buffer";
import { readBlob, writeBlob } from "../../storage/blobs.ts";
import type { Database } from "../../storage/database.ts";
import { isInitialized, migrate } from "../../storage/formats.ts";
import type { Policy } from "../effects/effects.ts";
import { attachments, requireBucket } from "../files/session-files.ts";
import type { Upload } from "../files/upload.ts";
import { SESSION_FORMAT } from "../journal/format.ts";
import { replayIn } from "../replay/recording.ts";
import { restore } from "../replay/starting-point.ts";
import type { SessionServices } from "../session-services.ts";
import { admit, checkRoom, prepare, repeatOf, type Submission } from "./admit.ts";
import {
  checkVisitor,
  forOwner,
  noSuchSession,
  type Ownership,
  refuseReplayName,
  type SessionAddress,
} from "./ownership.ts";
import { OpenSession } from "./session.ts";

type ServicesOf = (address: SessionAddress) => SessionServices;

/**
 * A session that may not exist yet: it takes runs and uploads, and the first of them creates it and
 * settles whose it is. Both wait on the tenant, so the caller lets in one at a time.
 */
export class Intake {
  readonly #database: Database;
  readonly #servicesOf: ServicesOf;
  readonly #policy: Policy;
  #session: OpenSession | null = null;
  #address: SessionAddress | undefined;
  #services: SessionServices | undefined;

  constructor(database: Database, servicesOf: ServicesOf, policy: Policy) {
    this.#database = database;
    this.#servicesOf = servicesOf;
    this.#policy = policy;
  }

  get stored(): OpenSession | null {
    if (!this.#session && isInitialized(this.#database)) {
      migrate(this.#database, SESSION_FORMAT);
      const address = JSON.parse(String(readBlob(this.#database, "address")));
      this.#address = address;
      this.#session = new OpenSession(this.#database, this.#servicesAt(address), this.#policy);
    }
    return this.#session;
  }

  get existing(): OpenSession {
    const session = this.stored;
    if (session) return session;
    throw noSuchSession();
  }

  get ownership(): Ownership | undefined {
    const session = this.stored;
    if (!session) return undefined;
    const { claimedBy, uploadedFor } = this.#address ?? {};
    const { user = uploadedFor } = session.store;
    return { user, claimedBy };
  }

  isAnothers(user: string): boolean {
    const { ownership } = this;
    return (ownership?.user ?? ownership?.claimedBy ?? user) !== user;
  }

  /** Queues the run, unless it is a repeat. Gives its id. */
  async accept(address: SessionAddress, sent: Submission): Promise<string> {
    this.#checkClaim(address);
    const store = this.stored?.store;
    const repeat = store && repeatOf(store, sent);
    if (repeat) return repeat.id;
    // The judging of a replay is a part of it, so its user does not pay for that either.
    const replay = store && sent.job?.kind === "judge" ? replayIn(store) : sent.replay;
    if (!replay) refuseReplayName(address.session);
    const submission = forOwner(this.ownership, { ...sent, replay });
    const { request } = submission;
    if (submission.job?.kind === "grader") this.existing.store.ended(submission.job.run);
    const open = store?.runs.open() ?? [];
    checkRoom(open, submission);
    const services = this.#servicesAt(address);
    attachments(services, store, request.files);
    const admission = await admit(services, submission, open.length === 0);
    if (!store) this.#create(address, services);
    const { run, lease } = await prepare(services, submission, admission);
    // Again, and in the same turn as the run that keeps them: one may have been replaced meanwhile.
    run.settings.files = submission.lent ?? attachments(services, store, request.files);
    if (submission.startingPoint) restore(this.existing.store, submission.startingPoint);
    this.existing.enqueue(run, request.input, lease, request.if_busy === "interrupt");
    return run.id;
  }

  async openForUpload(address: SessionAddress, upload: Upload): Promise<OpenSession> {
    this.#checkClaim(address);
    refuseReplayName(address.session);
    const services = this.#servicesAt(address);
    requireBucket(services);
    const before = this.ownership;
    const { user } = forOwner(before, { request: { user: upload.user } }).request;
    await services.tenant.noteUpload(address.session, user, upload.epoch);
    if (!before) this.#create({ ...address, uploadedFor: user }, services);
    else if (before.user === undefined && user !== undefined) {
      this.#saveAddress({ ...address, ...this.#address, uploadedFor: user });
    }
    return this.existing;
  }

  /** Closes the session, and then has its storage deleted. */
  async erase(deleteStorage: () => Promise<void>): Promise<void> {
    const session = this.stored;
    if (!session) return;
    try {
      await session.close();
      await deleteStorage();
    } finally {
      this.#session = null;
    }
  }

  #servicesAt(address: SessionAddress): SessionServices {
    this.#services ??= this.#servicesOf(address);
    return this.#services;
  }

  /** For a call that may create the session, once its turn has come: another may have done so. */
  #checkClaim({ claimedBy: user, session }: SessionAddress): void {
    if (user !== undefined) checkVisitor(this.ownership, { user, session }, true);
  }

  #saveAddress(address: SessionAddress): void {
    writeBlob(this.#database, "address", Buffer.from(JSON.stringify(address)));
    this.#address = address;
  }

  #create(address: SessionAddress, services: SessionServices): void {
    this.#database.transaction(() => {
      migrate(this.#database, SESSION_FORMAT);
      this.#saveAddress(address);
    });
    this.#session = new OpenSession(this.#database, services, this.#policy);
  }
}
