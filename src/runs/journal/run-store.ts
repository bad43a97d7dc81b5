import type { RunLimits } from "../../api/agent-fields.ts";
import { type Agent, GATEWAY_AGENT, type ToolAgent } from "../../api/agents.ts";
import type { FileRef } from "../../api/files.ts";
import { type Grade, type Job, jobAgent } from "../../api/grades.ts";
import type { JsonObject } from "../../api/json.ts";
import type { Metadata, RunStatus } from "../../api/runs.ts";
import type { ToolCall } from "../../api/servers.ts";
import type { TraceContext } from "../../api/tracing.ts";
import { packJson, unpackJson } from "../../storage/blobs.ts";
import type { Database } from "../../storage/database.ts";
import type { RunConfig, Sealed, SealedEndpoint } from "../../tenants/admission/admission.ts";
import type { PersonInThread } from "../../webhooks/slack/events.ts";

/** The message in Slack that a run answers. */
export interface SlackOrigin extends PersonInThread {
  hook: string;
  ts: string;
  /** JSON of `{bot_token, api_url}`. */
  bot: Sealed;
  /** Only to be named in a post. A click is checked against the hook as it is then. */
  approvers: string[];
}

/** The run that a child session's run is a step of. */
export interface Parent {
  session: string;
  run: string;
  child: string;
  /** Of the child: a caller's own run has depth 1. */
  depth: number;
  /** The span of that step, if the run is traced. */
  trace?: TraceContext;
}

/** A run's place in a trace. */
export interface RunTrace {
  traceId: string;
  spanId: string;
  parentId?: string;
  state?: string;
  /** Whether its tenant allowed content when it was accepted. */
  content: boolean;
}

/** What makes a run a replay. Workers inherit it. */
export interface ReplaySettings {
  /** The past run, and when it began. */
  session: string;
  run: string;
  startedAt: number;
  keepGoing: boolean;
  /** For a worker: how far the replay had come when it began. See `Cursor.taken`. */
  taken?: Record<string, number>;
}

/** What a run does: an agent's task, one cell for the MCP gateway, a grading, or a draft. */
export type RunJob = { kind: "agent"; agent: Agent } | { kind: "cell"; agent: ToolAgent } | Job;

/** All that is settled when a run is accepted, but for its input, which is in its first event. */
export interface RunSettings {
  job: RunJob;
  config: Omit<RunConfig, "agent">;
  catalogVersion: number;
  /** When it asked to be admitted, which is its place in the tenant's index. 0.1.0 stored none. */
  createdAt?: number;
  /** Whether it was admitted behind another run. */
  queued?: boolean;
  /** Whom the session belongs to, and so the same for all its runs. Workers inherit it. */
  user?: string;
  /** Later runs and workers inherit these two. */
  timezone?: string;
  /** A schedule started it, so nobody is watching. Workers inherit it. */
  scheduled?: true;
  context?: string;
  /** The run's own. Read it through `outputSchemaOf`. */
  outputSchema?: JsonObject;
  metadata?: Metadata;
  /** Its attachments, as they were then. */
  files?: FileRef[];
  policy?: "external";
  workers?: number[];
  limits?: RunLimits;
  /** It is in no event, and no policy reads it. */
  grade?: Grade;
  setup?: ToolCall;
  /** ISO 8601, with an offset: the time at which the task is set. Workers inherit it. */
  now?: string;
  /** Workers inherit it. */
  readOnly?: boolean | "unless_denied";

  /** JSON of `{url, secret}`. */
  callback?: Sealed;
  slack?: SlackOrigin;
  parent?: Parent;
  trace?: RunTrace;
  replay?: ReplaySettings;
}

/** Undefined for a grading or a draft, which Baton does itself. */
export const agentOf = ({ job }: RunSettings): Agent | undefined =>
  "agent" in job ? job.agent : undefined;

/** The API's `agent`. Baton's own jobs have their names in brackets. */
export const agentNameOf = (settings: RunSettings): string =>
  agentOf(settings)?.name ?? jobAgent(settings.job.kind);

export function endpointOf({ config }: RunSettings, name: string): SealedEndpoint {
  const endpoint = config.endpoints[name];
  if (!endpoint) throw new Error(`The run was admitted without the endpoint "${name}".`);
  return endpoint;
}

export function agentJob(agent: Agent | undefined): RunJob {
  if (!agent) throw new Error("The run was admitted without its agent.");
  const isCell = agent.kind === "tools" && agent.name === GATEWAY_AGENT;
  return isCell ? { kind: "cell", agent } : { kind: "agent", agent };
}

export interface RunRow {
  id: string;
  agent: string;
  status: RunStatus;
  firstSeq: number;
  /** Null until it has ended. */
  lastSeq: number | null;
  /** The last event of the latest run that graded it afterwards. */
  rewardSeq: number | null;
  /** Of the request that came with its idempotency key. */
  fingerprint: string | null;
  /** How often it was picked up after a crash. */
  recoveries: number;
  /** How many of those, in a row, found nothing new in the journal. */
  stalls: number;
  progressSeq: number;
}

export interface NewRun {
  id: string;
  settings: RunSettings;
  idempotency?: { key: string; fingerprint: string };
}

const SELECT = `SELECT id, agent, status, first_seq AS firstSeq, last_seq AS lastSeq, fingerprint,
  recoveries, stalls, progress_seq AS progressSeq, reward_seq AS rewardSeq FROM runs`;

/** The table of a session's runs: an index into the journal, written in step with it. */
export class RunStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  insert({ id, settings, idempotency }: NewRun, firstSeq: number): void {
    this.#database.query(
      `INSERT INTO runs (first_seq, id, agent, status, settings, idempotency_key, fingerprint)
       VALUES (?, ?, ?, 'queued', ?, ?, ?)`,
      ...[firstSeq, id, agentNameOf(settings)],
      packJson(this.#database, `settings ${id}`, settings),
      ...[idempotency?.key ?? null, idempotency?.fingerprint ?? null],
    );
  }

  get(id: string): RunRow | undefined {
    return this.#select("WHERE id = ?", id)[0];
  }

  withIdempotencyKey(key: string): RunRow | undefined {
    return this.#select("WHERE idempotency_key = ?", key)[0];
  }

  /** The runs that have not ended, in order. Only the first can have started. */
  open(): RunRow[] {
    return this.#select("WHERE last_seq IS NULL ORDER BY first_seq");
  }

  firstOpen(): RunRow | undefined {
    return this.#select("WHERE last_seq IS NULL ORDER BY first_seq LIMIT 1")[0];
  }

  after(firstSeq: number, limit: number): RunRow[] {
    return this.#select("WHERE first_seq > ? ORDER BY first_seq LIMIT ?", firstSeq, limit);
  }

  /** The run before one, but for those that only graded another. */
  before(firstSeq: number): RunRow | undefined {
    const clause = "WHERE first_seq < ? AND agent <> '(grader)' ORDER BY first_seq DESC LIMIT 1";
    return this.#select(clause, firstSeq)[0];
  }

  settings(id: string): RunSettings {
    const sql = "SELECT settings FROM runs WHERE id = ?";
    const [row] = this.#database.query<{ settings: string }>(sql, id);
    if (!row) throw new Error(`There is no run ${id}.`);
    const stored = unpackJson<RunSettings & { config: RunConfig }>(this.#database, row.settings);
    // 0.1.0 kept an agent in every run's `config`, and a `job` only for a grading or a draft.
    return { ...stored, job: stored.job ?? agentJob(stored.config.agent) };
  }

  setStatus(id: string, status: "running" | "waiting"): void {
    this.#database.query("UPDATE runs SET status = ? WHERE id = ?", status, id);
  }

  end(id: string, status: RunStatus, lastSeq: number): void {
    const sql = "UPDATE runs SET status = ?, last_seq = ? WHERE id = ?";
    this.#database.query(sql, status, lastSeq, id);
  }

  setReward(id: string, rewardSeq: number): void {
    this.#database.query("UPDATE runs SET reward_seq = ? WHERE id = ?", rewardSeq, id);
  }

  countRecovery(id: string, stalls: number, progressSeq: number): void {
    this.#database.query(
      "UPDATE runs SET recoveries = recoveries + 1, stalls = ?, progress_seq = ? WHERE id = ?",
      ...[stalls, progressSeq, id],
    );
  }

  #select(clause: string, ...parameters: (string | number)[]): RunRow[] {
    return this.#database.query(`${SELECT} ${clause}`, ...parameters);
  }
}
