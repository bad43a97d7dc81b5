import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { CliError, reasonOf } from "../errors.ts";
import { lock } from "../lock.ts";

/** Long enough for a Baton that was just stopped to be gone. */
const LOCK_PATIENCE_MS = 2000;

const Saved = z.looseObject({
  version: z.literal(1, "it was written by a newer Baton"),
  model_port: z.int().optional(),
  replies_port: z.int().optional(),
  embeddings_port: z.int().optional(),
  bridge_port: z.int().optional(),
  /** The servers that `npm start` registered, and so may remove. */
  servers: z.array(z.string()).default([]),
  /** What each was saved from. `given` and `shown` are its description, in the file and after. */
  server_entries: z
    .array(
      z.object({
        name: z.string(),
        digest: z.string(),
        given: z.string().optional(),
        shown: z.string(),
      }),
    )
    .default([]),
  /** What the last start gave each endpoint. `parked` has the settings of one that it deleted. */
  endpoints: z
    .record(
      z.string(),
      z.object({
        context_tokens: z.int().optional(),
        constrained_decoding: z.string().optional(),
        has_api_key: z.boolean().optional(),
        parked: z.looseObject({}).optional(),
      }),
    )
    .default({}),
});
type Saved = z.infer<typeof Saved>;

type KeyName = "admin" | "secret" | "tenant" | "model" | "bridge";

/** The folder that holds all of one local Baton. One process has it open at a time. */
export class StateFolder {
  readonly folder: string;
  #saved: Saved;

  static async open(folder: string): Promise<StateFolder> {
    try {
      // A folder that was there may hold other things, which are not for Baton to hide from git.
      if (mkdirSync(folder, { recursive: true, mode: 0o700 })) {
        writeFileSync(path.join(folder, ".gitignore"), "*\n");
      }
    } catch (error) {
      throw new CliError(`Cannot keep state in ${folder}: ${reasonOf(error)}. See --state.`);
    }
    if (!(await lock(path.join(folder, "lock"), LOCK_PATIENCE_MS))) {
      throw new CliError(
        `Another Baton is using ${folder}. Stop it, or give this one its own folder with --state.`,
      );
    }
    return new StateFolder(folder);
  }

  private constructor(folder: string) {
    this.folder = folder;
    const file = this.path("local.json");
    try {
      this.#saved = Saved.parse(JSON.parse(this.#read("local.json") ?? '{"version": 1}'));
    } catch (error) {
      const reason = error instanceof z.ZodError ? z.prettifyError(error) : reasonOf(error);
      throw new CliError(`Cannot read ${file}: ${reason}`);
    }
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  get saved(): Readonly<Saved> {
    return this.#saved;
  }

  save(changes: Partial<Saved>): void {
    this.#saved = { ...this.#saved, ...changes };
    this.write("local.json", JSON.stringify(this.#saved, null, 2));
  }

  findKey(name: KeyName): string | undefined {
    return this.#read(`${name}.key`);
  }

  saveKey(name: KeyName, key: string): string {
    this.write(`${name}.key`, key);
    return key;
  }

  /** The stored key, generated on first use. */
  key(name: KeyName): string {
    return this.findKey(name) ?? this.saveKey(name, randomBytes(32).toString("hex"));
  }

  #read(name: string): string | undefined {
    if (!existsSync(this.path(name))) return undefined;
    return readFileSync(this.path(name), "utf8").trim() || undefined;
  }

  /** Whole or not at all, and for its owner alone. */
  write(name: string, text: string): void {
    const draft = this.path(`${name}.new`);
    writeFileSync(draft, `${text}\n`, { mode: 0o600, flush: true });
    renameSync(draft, this.path(name));
  }
}
