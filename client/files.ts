import type { SessionFile } from "../src/api/files.ts";
import { segment, type Transport } from "./transport.ts";
import type { Page, PageQuery } from "./types.ts";

/** A `File` from a form is a `Blob`, and so is what Node's `openAsBlob` gives. */
export type FileContent = Blob | ArrayBuffer | Uint8Array | string;

export interface UploadOptions {
  /** By default a `Blob`'s own type, or else the one that the name suggests. */
  type?: string;
  /** The end user whose session it is. It makes a session that has no run yet theirs. */
  user?: string;
  signal?: AbortSignal;
}

/**
 * A session's files.
 *
 * @example
 * await session.files.put("sales.csv", await openAsBlob("sales.csv"));
 * const run = await session.run({ agent, input: "Sum by region.", files: ["sales.csv"] });
 * for (const name of run.files) console.log(await (await session.files.get(name)).text());
 */
export class Files {
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, sessionPath: string) {
    this.#transport = transport;
    this.#path = `${sessionPath}/files`;
  }

  /** Uploads a file, in place of any that has its name. It creates the session if there is none. */
  async put(name: string, content: FileContent, options: UploadOptions = {}): Promise<SessionFile> {
    const { type = content instanceof Blob ? content.type : "", user, signal } = options;
    const body = new Blob([content as Blob], { type });
    const path = this.#pathOf(name);
    return this.#transport.json({ method: "PUT", path, query: { user }, body, signal });
  }

  /** The reply's body is the file. */
  async get(name: string, { signal }: { signal?: AbortSignal } = {}): Promise<Response> {
    return this.#transport.send({ method: "GET", path: this.#pathOf(name), signal });
  }

  list(query?: PageQuery): Promise<Page<SessionFile>> {
    return this.#transport.json({ method: "GET", path: this.#path, query });
  }

  async delete(name: string): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: this.#pathOf(name) });
  }

  #pathOf(name: string): string {
    return `${this.#path}/${segment(name)}`;
  }
}
