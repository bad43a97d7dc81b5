import { Collection, Configuration, Hooks, Schedules } from "./configuration.ts";
import { Replays } from "./replays.ts";
import { paidOnce, type RunOptions, Session } from "./session.ts";
import { Keys, Tenants } from "./tenants.ts";
import { TracingSetting } from "./tracing.ts";
import { type BatonOptions, segment, Transport } from "./transport.ts";
import type {
  CatalogSize,
  Comparison,
  ComparisonQuery,
  DraftedTasks,
  Example,
  ExampleConfig,
  Identity,
  JudgmentRequest,
  NamedTool,
  Page,
  PageQuery,
  Reward,
  RubricRequest,
  RunPage,
  RunQuery,
  RunSummary,
  SessionQuery,
  SessionSummary,
  Skill,
  SkillConfig,
  SummaryQuery,
  TasksRequest,
  UsagePage,
  UsageQuery,
  User,
  WrittenRubric,
} from "./types.ts";
import { EndUser, Limits } from "./users.ts";

/** A Baton, as one key sees it. */
export class Baton extends Configuration {
  readonly url: string;
  readonly hooks: Hooks;
  readonly schedules: Schedules;
  /** Python functions that a model finds and calls like tools. */
  readonly skills: Collection<SkillConfig, Skill>;
  /** Solved tasks, of which a model is shown those nearest to its own. */
  readonly examples: Collection<ExampleConfig, Example>;
  /** The rate and budget of each end user who has none of their own. */
  readonly userLimits: Limits;
  readonly tracing: TracingSetting;
  readonly replays: Replays;
  readonly keys: Keys;
  /** For the admin key. */
  readonly tenants: Tenants;
  /** For the admin key: what every tenant can use. */
  readonly shared: Configuration;
  readonly #transport: Transport;

  constructor(options: BatonOptions) {
    const transport = new Transport(options);
    super(transport, "/v1");
    this.url = transport.url;
    this.hooks = new Hooks(transport, "/v1/hooks");
    this.schedules = new Schedules(transport, "/v1/schedules");
    this.skills = new Collection(transport, "/v1/skills");
    this.examples = new Collection(transport, "/v1/examples");
    this.userLimits = new Limits(transport, "/v1/user-limits");
    this.tracing = new TracingSetting(transport);
    this.replays = new Replays(transport);
    this.keys = new Keys(transport, "/v1/keys");
    this.tenants = new Tenants(transport);
    this.shared = new Configuration(transport, "/v1/shared");
    this.#transport = transport;
  }

  /** The tenant that the key belongs to, and the key's id, role and end. */
  me(): Promise<Identity> {
    return this.#transport.json({ method: "GET", path: "/v1/me" });
  }

  /** Makes no call. */
  session(name: string): Session {
    return new Session(this.#transport, name);
  }

  /** Makes no call. */
  user(id: string): EndUser {
    return new EndUser(this.#transport, id);
  }

  listUsers(query?: PageQuery): Promise<Page<User>> {
    return this.#transport.json({ method: "GET", path: "/v1/users", query });
  }

  /** With a user's token, that user's. */
  listSessions(query?: SessionQuery): Promise<Page<SessionSummary>> {
    return this.#transport.json({ method: "GET", path: "/v1/sessions", query });
  }

  /** The tenant's runs, newest first: `baton.searchRuns({ status: "failed", since: "2026-03-01" })`. */
  searchRuns({ metadata, ...rest }: RunQuery = {}): Promise<RunPage> {
    const query = { ...rest, metadata: metadata && JSON.stringify(metadata) };
    return this.#transport.json({ method: "GET", path: "/v1/runs", query });
  }

  /** Counts, score, cost and time: `baton.summarizeRuns({ by: "day", timezone: "Europe/Oslo" })`. */
  summarizeRuns(query: SummaryQuery = {}): Promise<RunSummary> {
    return this.#transport.json({ method: "GET", path: "/v1/runs/summary", query });
  }

  /** By default, an agent's candidate against its live version. */
  async compareVersions(agent: string, query: ComparisonQuery = {}): Promise<Comparison> {
    const path = `/v1/agents/${segment(agent)}/comparison`;
    return this.#transport.json({ method: "GET", path, query });
  }

  /** How many tools an agent can reach, and what showing it all of them would cost. */
  catalogSize(agent: string): Promise<CatalogSize> {
    return this.#transport.json({ method: "GET", path: "/v1/tools/size", query: { agent } });
  }

  /** Has an endpoint score a run, from here or from elsewhere. The run keeps its own reward. */
  judge(request: JudgmentRequest, options: RunOptions = {}): Promise<Reward> {
    return this.#transport.json(paidOnce("/v1/judgments", request, options));
  }

  /** The agent's tools that a name from another system's log may mean. */
  async matchTools(agent: string, name: string): Promise<NamedTool[]> {
    const call = { method: "GET", path: "/v1/tools/match", query: { agent, name } } as const;
    return (await this.#transport.json<Page<NamedTool>>(call)).data;
  }

  /** Has an endpoint write the rubric for a task. */
  writeRubric(request: RubricRequest, options: RunOptions = {}): Promise<WrittenRubric> {
    return this.#transport.json(paidOnce("/v1/rubrics", request, options));
  }

  /** Has an endpoint draft tasks for the tenant's tools. */
  draftTasks(request: TasksRequest, options: RunOptions = {}): Promise<DraftedTasks> {
    return this.#transport.json(paidOnce("/v1/tasks", request, options));
  }

  usage(query?: UsageQuery): Promise<UsagePage> {
    return this.#transport.json({ method: "GET", path: "/v1/usage", query });
  }

  /** Throws unless Baton is up and has its secrets. */
  health(): Promise<{ status: "ok" }> {
    return this.#transport.json({ method: "GET", path: "/health" });
  }
}
