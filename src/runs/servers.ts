import { BatonError } from "../api/errors.ts";
import type { Scope } from "../loader/catalog.ts";
import { Loader } from "../loader/loader.ts";
import { McpConnection } from "../mcp/connection.ts";
import type { World } from "./world.ts";

/** What a session remembers of its tenant's servers, for as long as the catalog is the same. */
export class Servers {
  readonly #world: World;
  readonly #connections = new Map<string, Promise<McpConnection>>();
  readonly #refreshes = new Map<string, Promise<void>>();
  #loader: { key: string; loader: Loader } | null = null;
  #version = -1;

  constructor(world: World) {
    this.#world = world;
  }

  /** Called between runs, when no call is under way. */
  expectVersion(version: number): void {
    if (version <= this.#version) return;
    this.#version = version;
    this.#loader = null;
    this.#connections.clear();
  }

  /** Waits for any changed list of tools to be read again, so that the next load shows it. */
  async loader(scope: Scope, style: "code" | "json"): Promise<Loader> {
    await Promise.all(this.#refreshes.values());
    const key = JSON.stringify([scope, style]);
    if (this.#loader?.key !== key) {
      this.#loader = { key, loader: new Loader(this.#world.tenant, scope, style) };
    }
    return this.#loader.loader;
  }

  connection(server: string): Promise<McpConnection> {
    let connection = this.#connections.get(server);
    if (!connection) {
      connection = this.#connect(server);
      connection.catch(() => this.#connections.delete(server));
      this.#connections.set(server, connection);
    }
    return connection;
  }

  /** Closes every open stream, so that the object can hibernate. */
  release(): void {
    for (const connection of this.#connections.values()) {
      connection.then((open) => open.release()).catch(() => {});
    }
  }

  async #connect(name: string): Promise<McpConnection> {
    const { tenant, vault, fetch } = this.#world;
    const server = await tenant.serverAccess(name);
    if (!server) throw new BatonError("not_found", `The server "${name}" has been removed.`);
    const { url, headers = {} } = JSON.parse(await vault.open(server.secrets));
    const { timeout_seconds, protocol } = server;
    return new McpConnection(
      { name, url, headers, timeout_seconds, protocol },
      {
        fetch,
        token: server.oauth ? (rejected) => tenant.serverToken(name, rejected) : undefined,
        onToolsChanged: () => this.#refresh(name),
      },
    );
  }

  #refresh(server: string): void {
    if (this.#refreshes.has(server)) return;
    const refreshed = this.#world.tenant
      .refreshServer(server)
      .then(() => {
        this.#loader = null;
      })
      // A server that cannot be listed now keeps the tools that it had.
      .catch(() => {})
      .finally(() => this.#refreshes.delete(server));
    this.#refreshes.set(server, refreshed);
  }
}
