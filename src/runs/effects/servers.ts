import { BatonError } from "../../api/errors.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import type { Connection } from "../../api/tool-source.ts";
import type { Catalog, CatalogTool, Scope } from "../../loader/catalog/catalog.ts";
import { Loader } from "../../loader/loader.ts";
import { LOADER_WORDS, type LoaderWords } from "../../loader/text/wording.ts";
import type { UserAccess } from "../../tenants/admission/admission.ts";
import type { SessionServices } from "../session-services.ts";
import { connectAsUser } from "./user-connection.ts";

/** `access` is null if the server is `per_user` and the run has no user, and absent if it is not. */
type Reached = { connection: Connection; access?: UserAccess | null };

/** Undefined for a repeatable tool that 0.1.0 stored, which may be read-only or just idempotent. */
export function knownReadOnly({ readOnly, repeatable }: ToolDefinition): boolean | undefined {
  return readOnly ?? (repeatable ? undefined : false);
}

/**
 * What a session remembers of its tenant's servers, for as long as the catalog is the same. A
 * session has one user, so no connection or MCP session here serves another.
 */
export class ServerConnections {
  readonly #services: SessionServices;
  /** Those that were checked against this version of the catalog. */
  readonly #connections = new Map<string, Promise<Reached>>();
  /** A server may keep state in its MCP session, so that outlives changes to other servers. */
  readonly #opened = new Map<string, { key: string; connection: Connection }>();
  /** Calls may still be using one that a newer has replaced. */
  readonly #replaced: Connection[] = [];
  readonly #refreshes = new Map<string, Promise<void>>();
  #loader: { key: string; words: LoaderWords; loader: Loader } | null = null;
  #version = -1;
  /** The version that the latest refresh led to. */
  #refreshedTo = -1;

  constructor(services: SessionServices) {
    this.#services = services;
  }

  /** Called between runs, when no call is under way. */
  expectVersion(version: number): void {
    if (version <= this.#version) return;
    this.#version = version;
    this.#loader = null;
    this.#connections.clear();
  }

  /** Waits for any changed list of tools to be read again, so that the next load shows it. */
  async loader(scope: Scope, style: "code" | "json", words = LOADER_WORDS): Promise<Loader> {
    await Promise.all(this.#refreshes.values());
    const key = JSON.stringify([scope, style]);
    if (this.#loader?.key !== key || this.#loader.words !== words) {
      this.#loader = { key, words, loader: new Loader(this.#catalog, scope, style, words) };
    }
    return this.#loader.loader;
  }

  /** Those of the named tools that exist, on any of the tenant's servers. */
  tools(server: string, names: string[]): Promise<CatalogTool[]> {
    return this.#catalog.tools(server, names);
  }

  /** Undefined if neither the catalog nor the server says. */
  async isReadOnly(server: string, name: string): Promise<boolean | undefined> {
    const [tool] = await this.tools(server, [name]);
    const known = tool && knownReadOnly(tool);
    return known ?? (await this.#listedAgain(server, name))?.readOnly;
  }

  /** A listing that 0.1.0 stored has no hints, so its server is asked. It may not answer. */
  async hintsOf(tool: CatalogTool): Promise<Pick<ToolDefinition, "readOnly" | "destructive">> {
    if (tool.destructive !== undefined) return tool;
    return (await this.#listedAgain(tool.server, tool.name)) ?? tool;
  }

  async connection(server: string, user: string | undefined): Promise<Connection> {
    return (await this.#reach(server, user)).connection;
  }

  async check(server: string, user: string | undefined): Promise<Reached["access"]> {
    return (await this.#reach(server, user)).access;
  }

  /** Closes every open stream, so that the object can hibernate. */
  release(): void {
    for (const { connection } of this.#opened.values()) connection.release?.();
    for (const connection of this.#replaced.splice(0)) connection.release?.();
  }

  get #catalog(): Catalog {
    return this.#services.catalog(Math.max(this.#version, this.#refreshedTo));
  }

  /** A user's credential is asked for each time, so one that was deleted is never sent again. */
  #reach(server: string, user: string | undefined): Promise<Reached> {
    let reached = this.#connections.get(server);
    if (!reached) {
      reached = this.#connect(server, user);
      const forget = () => this.#connections.delete(server);
      reached.then(({ access }) => access !== undefined && forget(), forget);
      this.#connections.set(server, reached);
    }
    return reached;
  }

  async #connect(name: string, user: string | undefined): Promise<Reached> {
    const { tenant, vault, fetch, sources } = this.#services;
    const server = await tenant.serverAccess(name, user);
    if (!server) throw new BatonError("not_found", `The server "${name}" has been removed.`);
    const secrets = await vault.open(server.secrets);
    const { source, timeout_seconds, protocol, oauth, per_user: access } = server;
    const own = access && "id" in access ? access : undefined;
    const headers = own?.headers && JSON.parse(await vault.open(own.headers)).headers;
    const key = JSON.stringify([secrets, timeout_seconds, protocol, oauth, access]);
    const opened = this.#opened.get(name);
    if (opened?.key === key) return { connection: opened.connection, access };
    if (opened) this.#replaced.push(opened.connection);

    const open = { ...JSON.parse(secrets), name, timeout_seconds, protocol };
    const options = { fetch, onToolsChanged: () => this.#refresh(name) };
    const kind = sources.ofKind(source);
    const connection =
      access === undefined
        ? kind.connect(open, {
            ...options,
            token: oauth ? (rejected) => tenant.serverToken(name, oauth, rejected) : undefined,
          })
        : connectAsUser(tenant, kind, open, options, { user, id: own?.id, headers });
    this.#opened.set(name, { key, connection });
    return { connection, access };
  }

  async #listedAgain(server: string, name: string): Promise<CatalogTool | undefined> {
    this.#refresh(server);
    await this.#refreshes.get(server);
    return (await this.tools(server, [name]))[0];
  }

  #refresh(server: string): void {
    if (this.#refreshes.has(server)) return;
    const refreshed = this.#services.tenant
      .refreshServer(server)
      .then((version) => {
        this.#refreshedTo = Math.max(this.#refreshedTo, version);
        this.#loader = null;
      })
      // A server that cannot be listed now keeps the tools that it had.
      .catch(() => {})
      .finally(() => this.#refreshes.delete(server));
    this.#refreshes.set(server, refreshed);
  }
}
