import { Client, SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { CliError, reasonOf } from "../errors.ts";
import type { StdioServer } from "./config.ts";
import { readExactly } from "./exact.ts";

/** `npx` and `uvx` download a server the first time. */
const START_TIMEOUT_MS = 120_000;
const SLOW_START_MS = 10_000;
/** Far above what Baton takes as a result, so that it refuses one call and the child lives. */
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
const STDERR_KEPT = 600;
/** What `npx` and `uvx` need on a company network, besides the SDK's PATH, HOME and the like. */
const INHERITED =
  /^((https?|no|all)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|LANG|TMPDIR|TZ)$/i;

/** A stdio server's process, which all sessions share. After it dies, the next use starts it again. */
export class Child {
  readonly #server: StdioServer;
  #client: Promise<Client> | undefined;

  constructor(server: StdioServer) {
    this.#server = server;
  }

  connect(): Promise<Client> {
    this.#client ??= this.#start();
    return this.#client;
  }

  async close(): Promise<void> {
    const client = await this.#client?.catch(() => undefined);
    await client?.close();
  }

  async #start(): Promise<Client> {
    const { command, args, cwd, env } = this.#server;
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const transport = new StdioClientTransport({
      command,
      args,
      cwd,
      env: { ...(Object.fromEntries(inherited) as Record<string, string>), ...env },
      stderr: "pipe",
    });
    readExactly(transport, MAX_MESSAGE_BYTES);
    let stderr = "";
    transport.stderr?.on("data", (chunk) => {
      stderr = this.#withoutSecrets(stderr + chunk).slice(-STDERR_KEPT);
    });
    const client = new Client({ name: "baton", version: "1" });
    const notice = setTimeout(
      () => console.error(`Waiting for the server "${this.#server.name}" to start.`),
      SLOW_START_MS,
    );
    try {
      await client.connect(transport, { timeout: START_TIMEOUT_MS });
    } catch (error) {
      this.#client = undefined;
      await transport.close();
      const said = stderr.trim() && `. It wrote:\n${stderr.trim().replace(/^/gm, "    ")}`;
      throw new CliError(`${this.#whyNotStarted(error)}${said}`);
    } finally {
      clearTimeout(notice);
    }
    client.onclose = () => {
      this.#client = undefined;
    };
    return client;
  }

  #whyNotStarted(error: unknown): string {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") {
      return `its command, ${this.#server.command}, was not found`;
    }
    return hasExited(error) ? "it exited as it started" : reasonOf(error);
  }

  #withoutSecrets(text: string): string {
    return Object.entries(this.#server.env)
      .filter(([, value]) => value.length >= 8)
      .reduce((rest, [name, value]) => rest.replaceAll(value, () => `$${name}`), text);
  }
}

export function hasExited(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed;
}
