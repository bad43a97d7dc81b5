import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { CliError } from "../errors.ts";
import { ROOT } from "../root.ts";

const SecretList = z.array(z.object({ name: z.string() }));
const Deployed = z.object({ type: z.literal("deploy"), targets: z.array(z.string()) });

/** Wrangler, for one Worker. Every command is given the same one. */
export class Wrangler {
  readonly #worker: string[];
  readonly #folder: string;
  /** Baton's own configuration, unless the user gave theirs. */
  readonly #stock: string | undefined;

  constructor({ name, config }: { name?: string; config?: string }) {
    // A wrangler.toml in the user's folder is not taken unasked: it may be another Worker's.
    const isCheckout = existsSync(path.join(ROOT, "src/index.ts"));
    const file = config ?? path.join(ROOT, isCheckout ? "wrangler.toml" : "dist/wrangler.json");
    this.#worker = ["--config", path.resolve(file), ...(name ? ["--name", name] : [])];
    this.#stock = config ? undefined : file;
    // A build command starts where wrangler does.
    this.#folder = isCheckout && !config ? ROOT : process.cwd();
  }

  /** Returns the Worker's URL on workers.dev or its custom domain, if it has one. */
  async deploy(dryRun: boolean): Promise<string | undefined> {
    const folder = mkdtempSync(path.join(tmpdir(), "baton-deploy-"));
    const record = path.join(folder, "output.jsonl");
    const stock = this.#stock && readFileSync(this.#stock, "utf8");
    try {
      const args = ["deploy", ...(dryRun ? ["--dry-run"] : [])];
      await this.#run(args, { env: { WRANGLER_OUTPUT_FILE_PATH: record } });
      const lines = existsSync(record) ? readFileSync(record, "utf8").split("\n") : [];
      return lines
        .flatMap((line) => Deployed.safeParse(JSON.parse(line || "null")).data?.targets ?? [])
        .map((target) => target.replace(/^(\S+) \(custom domain.*/, "https://$1"))
        .find((target) => /^https?:\/\//.test(target));
    } finally {
      // Wrangler writes the name of a bucket that it creates into the file. Every Worker deployed
      // from it would then be moved to that bucket, and lose sight of its files.
      if (this.#stock && stock && readFileSync(this.#stock, "utf8") !== stock) {
        writeFileSync(this.#stock, stock);
      }
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /** Throws unless the answer is certain, since a secret that is not listed gets written. */
  async secretNames(): Promise<string[]> {
    const output = await this.#run(["secret", "list", "--format", "json"], { capture: true });
    try {
      return SecretList.parse(JSON.parse(output.slice(output.search(/^\[/m)))).map((s) => s.name);
    } catch {
      throw new CliError("Wrangler's list of the secrets cannot be read, so none was set.");
    }
  }

  /** They go by stdin, where no other process can see them. */
  async putSecrets(secrets: Record<string, string>): Promise<void> {
    await this.#run(["secret", "bulk"], { input: JSON.stringify(secrets) });
  }

  async #run(
    args: string[],
    { env, input, capture }: { env?: object; input?: string; capture?: boolean },
  ): Promise<string> {
    const child = spawn(process.execPath, [script(), ...args, ...this.#worker], {
      cwd: this.#folder,
      env: { ...process.env, ...env },
      stdio: [input ? "pipe" : "inherit", capture ? "pipe" : "inherit", "inherit"],
    });
    child.stdin?.on("error", () => {}).end(input);
    const [output, [status]] = await Promise.all([
      child.stdout ? text(child.stdout) : "",
      once(child, "close"),
    ]);
    if (status === 0) return output;
    throw new CliError(
      `"wrangler ${args.join(" ")}" failed. Mend what it says above, and run baton deploy again.`,
    );
  }
}

function script(): string {
  const own = () => path.dirname(findPackageJSON("wrangler", import.meta.url) as string);
  const given = process.env.BATON_WRANGLER;
  return given ? path.resolve(given) : path.join(own(), "bin/wrangler.js");
}
