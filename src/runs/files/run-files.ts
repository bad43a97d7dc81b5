import { Buffer } from "node:buffer";
import pLimit from "p-limit";
import { BatonError } from "../../api/errors.ts";
import { FILE_LIMITS, type FileRef } from "../../api/files.ts";
import { LIMITS } from "../../api/limits.ts";
import type { CellFiles, FileChange, ListedFile } from "../../interpreter/cell.ts";
import type { Attempt } from "../effects/attempt.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { pdfText } from "./pdf.ts";
import type { NewFile, SessionFiles } from "./session-files.ts";
import { decodeText, isPdf, type Text } from "./text.ts";
import { FILE_WORDS } from "./wording.ts";

/** Enough to tell a file's kind and encoding. */
const SAMPLE_BYTES = 4096;

/** Files that are in the bucket, and that nobody sees yet. */
export interface Staged {
  files: FileRef[];
  /** Lists them. It belongs in the transaction of the entry that tells of them. */
  commit(): void;
}

export const listed = (files: FileRef[]): ListedFile[] =>
  files.map(({ name, size }) => [name, size]);

/** A session's files, as one attempt of a run uses them. Like the loader, it is read in a step. */
export class RunFiles {
  readonly attached: FileRef[];
  /** False if the deployment has no bucket. */
  readonly available: boolean;
  /** The endpoints that have refused images in this attempt. */
  readonly refusedImages = new Set<string>();
  readonly #attempt: Attempt;
  readonly #store: SessionStore;
  readonly #session: SessionFiles;
  /** A PDF is often read a part at a time, and each part would cost the parsing of all. */
  #lastPdf: { id: string; text: Promise<Text> } | undefined;

  constructor(attempt: Attempt, store: SessionStore, session: SessionFiles) {
    this.attached = attempt.record.settings.files ?? [];
    this.available = session.available;
    this.#attempt = attempt;
    this.#store = store;
    this.#session = session;
  }

  /** The latest of each. A worker has its attachments on loan from its parent's session. */
  list(): FileRef[] {
    const own = this.#store.files.all();
    if (!this.#attempt.record.settings.parent) return own;
    return [...new Map([...this.attached, ...own].map((file) => [file.name, file])).values()];
  }

  /** Its attachments, and what it and its workers have written so far. */
  forWorkers(): FileRef[] {
    const { files } = this.#store;
    const written = files
      .writtenBy(this.#attempt.record.id)
      .flatMap((name) => files.find(name) ?? []);
    return [...new Map([...this.attached, ...written].map((file) => [file.name, file])).values()];
  }

  /** Null if that version has been deleted, which it is not while a run that saw it goes on. */
  async read(file: FileRef, offset?: number, most?: number): Promise<Uint8Array | null> {
    const bytes = await this.#session.read(file, offset, most);
    if (bytes || !this.#attempt.record.settings.replay) return bytes;
    const message = `The past run had the file ${JSON.stringify(file.name)}, which has since been replaced or deleted.`;
    throw new BatonError("not_replayable", message);
  }

  /** Its text, or that of a PDF: at least the first `characters`, if it has so many. */
  async text(file: FileRef, characters: number): Promise<Text> {
    const start = await this.read(file, 0, Math.max(SAMPLE_BYTES, 3 * characters + 8));
    if (!start) return { error: FILE_WORDS.gone };
    if (isPdf(start)) return this.#pdfText(file);
    const text = decodeText(start, start.length === file.size);
    return text === undefined ? { error: FILE_WORDS.notText(file.name) } : { text };
  }

  /** What a cell reads: the versions in `pinned`, and in `received`, which grows as its calls return. */
  forCell(pinned: FileRef[] | null, received: FileRef[]): CellFiles {
    return {
      listed: pinned && listed(pinned),
      read: async (request) => {
        const file = pinned?.concat(received).findLast(({ name }) => name === request.file);
        if (file && "pdf" in request) {
          const read = await this.#pdfText(file);
          return "text" in read ? Buffer.from(read.text) : read;
        }
        const bytes =
          file && "offset" in request && (await this.read(file, request.offset, request.length));
        return bytes || { error: FILE_WORDS.gone };
      },
    };
  }

  /** Sends files to the bucket. Throws `too_large` if the session has no room for them. */
  async stage(changes: (FileChange & Pick<NewFile, "content_type">)[]): Promise<Staged> {
    const removed = changes.flatMap(({ name, bytes }) => (bytes ? [] : name));
    const added = changes.flatMap(({ bytes, ...file }) =>
      bytes ? { ...file, size: bytes.length, chunks: [bytes] } : [],
    );
    this.#session.checkRoom(added, removed);
    const files = await this.#attempt.work(() =>
      pLimit(LIMITS.callsAtOnce).map(added, (file) => {
        this.#attempt.signal.throwIfAborted();
        return this.#session.stage(file);
      }),
    );
    return this.#staged(files, removed);
  }

  /** Takes over files that a worker wrote, which are in the bucket already. */
  adopt(files: FileRef[]): Staged {
    const { files: table, journal } = this.#store;
    for (const { id } of files) table.reserve(id, journal.lastSeq);
    return this.#staged(files, []);
  }

  #staged(files: FileRef[], removed: string[]): Staged {
    const { files: table, journal } = this.#store;
    const run = this.#attempt.record.id;
    return {
      files,
      commit() {
        for (const name of removed) table.unlist(name, run, journal.lastSeq);
        for (const file of files) table.list(file, run, journal.lastSeq);
      },
    };
  }

  async #pdfText(file: FileRef): Promise<Text> {
    const { pdfBytes, pdfPages } = FILE_LIMITS;
    if (file.size > pdfBytes) return { error: FILE_WORDS.pdf.tooLarge(pdfBytes, pdfPages) };
    if (this.#lastPdf?.id !== file.id) {
      const text = this.read(file).then((bytes) =>
        bytes ? pdfText(bytes) : { error: FILE_WORDS.gone },
      );
      this.#lastPdf = { id: file.id, text };
    }
    return this.#lastPdf.text;
  }
}
