import { BatonError, invalidField } from "../../api/errors.ts";
import { FILE_LIMITS, type FileRef, type SessionFile } from "../../api/files.ts";
import { logFault } from "../../api/log.ts";
import { sizeText } from "../../api/text.ts";
import { unlessAborted } from "../../http/deadline.ts";
import type { Bucket, ByteRange, Chunks } from "../../storage/bucket.ts";
import type { SessionStore } from "../journal/session-store.ts";
import type { SessionServices } from "../session-services.ts";
import { mediaTypeOf } from "./media-types.ts";

/** How soon the alarm takes up a deletion that failed, or that a crash cut short. */
const SWEEP_AGAIN_MS = 60_000;

/** A file on its way in. */
export interface NewFile {
  name: string;
  content_type?: string;
  /** Unless it is known only at the end. */
  size?: number;
  chunks: Chunks;
}

export function requireBucket({ bucket }: Pick<SessionServices, "bucket">): Bucket {
  if (bucket) return bucket;
  throw new BatonError(
    "not_configured",
    "This Baton has nowhere to keep files. Bind an R2 bucket as BATON_FILES in its Wrangler configuration, and deploy again.",
  );
}

export function checkSize(bytes: number): void {
  if (bytes <= FILE_LIMITS.bytes) return;
  const message = `A file may have at most ${sizeText(FILE_LIMITS.bytes)}. Split it, or compress it.`;
  throw new BatonError("too_large", message);
}

const noSuchFile = (name: string) =>
  `The session has no file ${JSON.stringify(name)}. Check its name, or upload it first.`;

/** The versions that a run's `files` name now. A session that does not exist has no `store`. */
export function attachments(services: SessionServices, store?: SessionStore, names: string[] = []) {
  if (names.length === 0) return undefined;
  requireBucket(services);
  return [...new Set(names)].map((name) => {
    const file = store?.files.find(name);
    if (file) return file;
    throw invalidField("files", noSuchFile(name));
  });
}

/**
 * A session's files, with their bytes. Writing one makes a new object. The old one stays until the
 * runs that could have seen it have ended, so a replay reads what the first attempt read.
 */
export class SessionFiles {
  readonly #store: SessionStore;
  readonly #services: SessionServices;
  readonly #onChange: () => void;
  /** By id. No sweep may take these, and erasing has to wait for them. */
  readonly #sending = new Map<string, Promise<unknown>>();
  readonly #closed = new AbortController();
  #sweeping = false;
  #sweepAgainAt = 0;

  constructor(store: SessionStore, services: SessionServices, onChange: () => void) {
    this.#store = store;
    this.#services = services;
    this.#onChange = onChange;
  }

  get available(): boolean {
    return this.#services.bucket !== undefined;
  }

  /** Stores a caller's file, and lists it. */
  async upload(file: NewFile): Promise<SessionFile> {
    this.checkRoom([{ name: file.name, size: file.size ?? 0 }]);
    return this.#send(file, (sent) => {
      this.checkRoom([sent]);
      return this.#store.files.list(sent, null, this.#store.journal.lastSeq);
    });
  }

  /** Stores a file of the run that is under way, which lists it or leaves it to be swept. */
  stage(file: NewFile): Promise<FileRef> {
    return this.#send(file, (sent) => sent);
  }

  get(name: string): FileRef {
    const file = this.#store.files.find(name);
    if (file) return file;
    throw new BatonError("not_found", noSuchFile(name));
  }

  async download(name: string): Promise<{ file: FileRef; body: ReadableStream<Uint8Array> }> {
    const file = this.get(name);
    const body = await this.stream(file);
    if (body) return { file, body };
    if (this.get(name).id !== file.id) return this.download(name);
    throw new BatonError(
      "not_found",
      "The file's bytes are gone from the bucket. Upload it again.",
    );
  }

  /** Null if that version has been deleted. */
  stream({ id }: FileRef, range?: ByteRange): Promise<ReadableStream<Uint8Array> | null> {
    return requireBucket(this.#services).get(id, range);
  }

  async read(file: FileRef, offset = 0, most = file.size): Promise<Uint8Array | null> {
    const length = Math.min(most, file.size - offset);
    if (length <= 0) return new Uint8Array();
    const body = await this.stream(file, { offset, length });
    return body && new Response(body).bytes();
  }

  delete(name: string): void {
    this.#store.files.unlist(this.get(name).name, null, this.#store.journal.lastSeq);
    this.#onChange();
  }

  /** Refuses files that the session has no room for, once they and `removed` have replaced others. */
  checkRoom(added: { name: string; size: number }[], removed: string[] = []): void {
    const { files } = this.#store;
    const sizes = new Map([...files.all(), ...added].map(({ name, size }) => [name, size]));
    for (const name of removed) sizes.delete(name);
    const bytes = sizes.values().reduce((sum, size) => sum + size, files.unlistedBytes);
    if (sizes.size <= FILE_LIMITS.filesPerSession && bytes <= FILE_LIMITS.bytesPerSession) return;
    throw new BatonError(
      "too_large",
      `A session may hold ${FILE_LIMITS.filesPerSession} files, of ${sizeText(FILE_LIMITS.bytesPerSession)} in all. Delete some, or use another session.`,
    );
  }

  /** When the alarm has to ring, in case an object is left that nothing refers to. */
  get dueAt(): number | null {
    return this.#unused.length > 0
      ? Math.max(this.#sweepAgainAt, Date.now() + SWEEP_AGAIN_MS)
      : null;
  }

  /** Starts deleting those objects. */
  sweep(): void {
    if (this.#sweeping || Date.now() < this.#sweepAgainAt) return;
    const ids = this.#unused.filter((id) => !this.#sending.has(id));
    if (ids.length > 0) void this.#sweep(ids);
  }

  /** Deletes every object. The rows go afterwards, with the session, so it can be done again. */
  async erase(): Promise<void> {
    this.#closed.abort(new BatonError("conflict", "The session was deleted during the upload."));
    await Promise.allSettled(this.#sending.values());
    const { objects } = this.#store.files;
    if (objects.length > 0) await requireBucket(this.#services).delete(objects);
  }

  get #unused(): string[] {
    const { files } = this.#store;
    if (!files.exists) return [];
    return files.unlistedBefore(this.#store.head?.firstSeq ?? Number.MAX_SAFE_INTEGER);
  }

  async #sweep(ids: string[]): Promise<void> {
    this.#sweeping = true;
    try {
      // A crash must not bring back the name of an object that is gone.
      await this.#services.flush();
      await requireBucket(this.#services).delete(ids);
      if (!this.#closed.signal.aborted) this.#store.files.forget(ids);
    } catch (error) {
      logFault("files_not_deleted", error);
      this.#sweepAgainAt = Date.now() + SWEEP_AGAIN_MS;
    }
    this.#sweeping = false;
    this.#onChange();
  }

  async #send<Result>(file: NewFile, then: (sent: FileRef) => Result): Promise<Result> {
    const bucket = requireBucket(this.#services);
    const { signal } = this.#closed;
    signal.throwIfAborted();
    const { name } = file;
    const id = crypto.randomUUID();
    const sent = { id, name, size: 0, content_type: mediaTypeOf(name, file.content_type) };
    this.#store.files.reserve(id, this.#store.journal.lastSeq);
    const sending = this.#services
      .flush()
      .then(() => bucket.put(id, counted(file.chunks, sent, signal), file.size));
    this.#sending.set(id, sending);
    this.#onChange();
    try {
      await sending;
      signal.throwIfAborted();
      return then(sent);
    } finally {
      this.#sending.delete(id);
      this.#onChange();
    }
  }
}

/** Adds up `file.size`. It does not wait for a sender who has stalled once `signal` aborts. */
async function* counted(chunks: Chunks, file: FileRef, signal: AbortSignal) {
  const source = (async function* () {
    yield* chunks;
  })();
  for (;;) {
    const { done, value } = await unlessAborted(source.next(), signal);
    if (done) return;
    file.size += value.length;
    checkSize(file.size);
    yield value;
  }
}
