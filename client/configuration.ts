import { segment, type Transport } from "./transport.ts";
import type {
  Agent,
  AgentConfig,
  AgentVersion,
  Candidate,
  Change,
  Endpoint,
  EndpointConfig,
  Hook,
  HookConfig,
  HookPreview,
  Json,
  Page,
  PageQuery,
  PromptReply,
  Schedule,
  ScheduleConfig,
  SearchConfig,
  SearchStatus,
  Server,
  ServerConfig,
  ServerTool,
  ToolMatch,
} from "./types.ts";

/** Things of one kind, each saved under a name. */
export class Collection<Config extends object, View> {
  protected readonly transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, path: string) {
    this.transport = transport;
    this.#path = path;
  }

  list(query?: PageQuery): Promise<Page<View>> {
    return this.transport.json({ method: "GET", path: this.#path, query });
  }

  async get(name: string): Promise<View> {
    return this.transport.json({ method: "GET", path: this.pathOf(name) });
  }

  /** Creates it, or replaces all of it. */
  async put(name: string, config: Config): Promise<View> {
    return this.transport.json({ method: "PUT", path: this.pathOf(name), body: config });
  }

  /** Like `put`, but refuses a name that is taken, by a shared entry too. */
  async create(name: string, config: Config): Promise<View> {
    return this.transport.json({ method: "POST", path: this.pathOf(name), body: config });
  }

  /** Keeps every other field and secret: `change("crm", { description: null, timeout_seconds: 5 })`. */
  async change(name: string, change: Change<Config>): Promise<View> {
    return this.transport.json({ method: "PATCH", path: this.pathOf(name), body: change });
  }

  async delete(name: string): Promise<void> {
    return this.transport.json({ method: "DELETE", path: this.pathOf(name) });
  }

  protected pathOf(name: string): string {
    return `${this.#path}/${segment(name)}`;
  }
}

export class Endpoints extends Collection<EndpointConfig, Endpoint> {
  /** Sends it one prompt, which counts toward the budget. */
  async try(name: string, prompt: { input?: string } = {}): Promise<PromptReply> {
    return this.transport.json({ method: "POST", path: `${this.pathOf(name)}/try`, body: prompt });
  }
}

/**
 * Agents, and the versions of each.
 *
 * @example
 * const { version } = await baton.agents.saveVersion("support", { ...config, instructions });
 * await baton.agents.setCandidate("support", { version, share: 0.1 });
 */
export class Agents extends Collection<AgentConfig, Agent> {
  /** The newest first. */
  async versions(name: string, query?: PageQuery): Promise<Page<AgentVersion>> {
    return this.transport.json({ method: "GET", path: `${this.pathOf(name)}/versions`, query });
  }

  async version(name: string, version: number): Promise<AgentVersion> {
    const path = `${this.pathOf(name)}/versions/${segment(String(version))}`;
    return this.transport.json({ method: "GET", path });
  }

  /** Unlike `put`, it does not make the version live. */
  async saveVersion(name: string, config: AgentConfig): Promise<AgentVersion> {
    const path = `${this.pathOf(name)}/versions`;
    return this.transport.json({ method: "POST", path, body: config, repeatable: true });
  }

  /** Makes a version live for every session, and drops the candidate. This also promotes one. */
  async rollback(name: string, version: number): Promise<Agent> {
    const path = `${this.pathOf(name)}/rollback`;
    return this.transport.json({ method: "POST", path, body: { version }, repeatable: true });
  }

  async setCandidate(name: string, candidate: Candidate): Promise<Agent> {
    const path = `${this.pathOf(name)}/candidate`;
    return this.transport.json({ method: "PUT", path, body: candidate });
  }

  async dropCandidate(name: string): Promise<void> {
    return this.transport.json({ method: "DELETE", path: `${this.pathOf(name)}/candidate` });
  }
}

export class Schedules extends Collection<ScheduleConfig, Schedule> {
  /** With `user`, only that end user's. */
  override list(query?: PageQuery & { user?: string }): Promise<Page<Schedule>> {
    return super.list(query);
  }

  /** The next due times, five by default. */
  async times(name: string, limit?: number): Promise<string[]> {
    const call = { method: "GET", path: `${this.pathOf(name)}/times`, query: { limit } } as const;
    return (await this.transport.json<{ data: string[] }>(call)).data;
  }

  /** Starts its run now, in the background. Its due times stay as they are. */
  async run(name: string): Promise<{ session: string; run: string }> {
    return this.transport.json({ method: "POST", path: `${this.pathOf(name)}/run` });
  }
}

export class Hooks extends Collection<HookConfig, Hook> {
  /** The run that a delivery of this payload would start. It starts none. */
  async preview(name: string, payload: Json): Promise<HookPreview> {
    const body = new Blob([JSON.stringify(payload)], { type: "application/json" });
    const path = `${this.pathOf(name)}/preview`;
    return this.transport.json({ method: "POST", path, body, repeatable: true });
  }
}

export class Servers extends Collection<ServerConfig, Server> {
  /** As they were last listed, by name. */
  async tools(name: string, query?: PageQuery): Promise<Page<ServerTool>> {
    return this.transport.json({ method: "GET", path: `${this.pathOf(name)}/tools`, query });
  }

  /** Lists its tools again. */
  async refresh(name: string): Promise<Server> {
    const path = `${this.pathOf(name)}/refresh`;
    return this.transport.json({ method: "POST", path, repeatable: true });
  }

  /** A new URL at which the user can let Baton use a server with OAuth. */
  async authorize(name: string): Promise<{ authorization_url: string }> {
    const path = `${this.pathOf(name)}/authorize`;
    return this.transport.json({ method: "POST", path, repeatable: true });
  }
}

/**
 * How the catalog is searched.
 *
 * @example
 * await baton.search.put({ embeddings: "bge" });
 * const { embedded, tools, error } = await baton.search.get();
 */
export class Search {
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, path: string) {
    this.#transport = transport;
    this.#path = path;
  }

  get(): Promise<SearchStatus> {
    return this.#transport.json({ method: "GET", path: this.#path });
  }

  /** Tries the endpoint once. The catalog is then embedded in the background. */
  put(config: SearchConfig): Promise<SearchStatus> {
    return this.#transport.json({ method: "PUT", path: this.#path, body: config });
  }

  /** Goes back to the operator's setting, or to words alone. */
  delete(): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: this.#path });
  }
}

/** A tenant's endpoints, servers and agents, or those that the operator shares. */
export class Configuration {
  readonly endpoints: Endpoints;
  readonly servers: Servers;
  readonly agents: Agents;
  readonly search: Search;
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, path: string) {
    this.endpoints = new Endpoints(transport, `${path}/endpoints`);
    this.servers = new Servers(transport, `${path}/servers`);
    this.agents = new Agents(transport, `${path}/agents`);
    this.search = new Search(transport, `${path}/search`);
    this.#transport = transport;
    this.#path = path;
  }

  /** The best match comes first. */
  async searchTools(query: string, limit?: number): Promise<ToolMatch[]> {
    const call = { method: "GET", path: `${this.#path}/tools`, query: { query, limit } } as const;
    return (await this.#transport.json<Page<ToolMatch>>(call)).data;
  }
}
