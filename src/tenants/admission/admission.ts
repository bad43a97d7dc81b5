import type { Agent } from "../../api/agents.ts";
import type { EndpointConfig } from "../../api/endpoints.ts";
import type { Job } from "../../api/grades.ts";
import type { JsonObject } from "../../api/json.ts";
import type { Refusal } from "../../api/tool-source.ts";
import type { Usage } from "../../api/usage.ts";
import type { RunEntry } from "../runs/run-entry.ts";

/** One user at one server. */
export interface CredentialHolder {
  user: string;
  server: string;
}

/** Text encrypted by the vault. */
export type Sealed = string & { readonly sealed: unique symbol };

export interface SealedEndpoint extends Omit<EndpointConfig, "api_key" | "headers"> {
  name: string;
  api_key?: Sealed;
  /** JSON of its headers. */
  sealed_headers?: Sealed;
  header_names?: string[];
}

export interface SealedServer {
  name: string;
  /** The kind of its tool source. Without one, it is an MCP server. */
  source?: string;
  /** JSON of its source's secrets, such as `{url, headers}`. A URL often holds a key too. */
  secrets: Sealed;
  timeout_seconds: number;
  protocol: JsonObject;
  /** Names its OAuth credential, if it has one. Another URL has another. */
  oauth: string | false;
}

export interface ServerAccess extends SealedServer {
  /** The server and its credentials are the operator's. */
  shared: boolean;
  /** Only for a `per_user` server. Null if no user was named. */
  per_user?: UserAccess | null;
}

/** A user's credential, which is a grant unless it has `headers`; or where they can give one. */
export type UserAccess = { id: string; headers?: Sealed } | { url: string };

export interface AdmissionRequest {
  session: string;
  run: string;
  agent: string;
  /** The version that its caller asked for. */
  agentVersion?: number;
  user?: string;
  /** With it, the run is refused if that user has been deleted since. */
  epoch?: string;
  /** Set for a grading or a draft, whose `agent` is only a name to list it under. */
  job?: Job["kind"];
  /** The endpoint that will grade the run. */
  judge?: string;
  /** Checked against the agent. */
  policy?: "external";
  workers?: number[];
  /** A worker's run: its session is not listed, and it does not count toward the rate. */
  child: boolean;
  /** It has `settings.replay`. It is listed as its user's, and takes nothing from their rate or budget. */
  replay?: boolean;
  /** A run that must queue takes no lease, which the run before it might be waiting for. */
  startsNow: boolean;
  /** The input of a run that starts now, so that its first search can come with the admission. */
  task?: string;
  /** For the index of runs, unless the run does not belong there. */
  entry?: RunEntry;
}

/** The configuration that a run keeps to its end. Sessions store it: it is a stored format. */
export interface RunConfig {
  /** Absent for a grading or a draft. */
  agent?: Agent;
  /** Absent for Baton's own agents, and in a run that is older than versions. */
  agentVersion?: number;
  /** See `RunEntry.draw`. */
  draw?: string;
  /** Every endpoint that the agent names, and their fallbacks. */
  endpoints: Record<string, SealedEndpoint>;
  /** Those of them that other runs found unavailable. */
  outages?: { down: string[]; recovering: string[] };
  /** What each agent among its workers says of itself. */
  agentDescriptions: Record<string, string>;
  /** The agent may have skills or examples. Otherwise the run never asks for any. */
  hasLibrary?: true;
}

export interface Admission {
  config: RunConfig;
  lease: Lease | null;
  /** Changes whenever a server or its tools do. */
  catalogVersion: number;
  /** Set while the tenant has a collector of traces. */
  tracing?: { content: boolean };
}

/** How much a run may have spent in all before it asks again. Null is no limit. */
export interface Lease {
  tokens: number | null;
  cost: number | null;
  expiresAt: number;
  /** Other runs may be waiting for it, so it is to be handed back as soon as a call ends. */
  scarce?: boolean;
}

/**
 * What a run itself has spent so far, without its child sessions, which report for themselves.
 * The figures are totals, so a report that comes twice or late does no harm.
 */
export interface UsageReport {
  session: string;
  run: string;
  agent: string;
  user?: string;
  endpoints: Record<string, Usage>;
  toolCalls: number;
  /** The run's last report. */
  ended: boolean;
}

export interface Renewal extends UsageReport {
  /** The most that the run's model calls in flight can add. That much stays leased to it. */
  reserved: Usage;
  /** The most that the call which it wants to start can add. Without one, it is leased no more. */
  wanted?: Usage;
}

/** What the last export of spans showed. */
export interface CollectorState {
  error: string | null;
  /** The collector takes only protobuf. */
  protobuf: boolean;
}

/** What the spans that are to be sent have to do with. */
export interface CollectorRequest {
  user?: string;
  servers: string[];
  content: boolean;
}

/** What a session needs to send spans. */
export interface Collector {
  /** JSON of `{url, headers}`. */
  address: Sealed;
  state: CollectorState;
  tenantName: string;
  /** Those of the request's servers that speak MCP. */
  mcpServers: string[];
  /** What to hide in content. Absent if none may be sent. */
  secrets?: string[];
}

/** What a session asks of its tenant as it sends spans. */
export interface TenantTracing {
  /** Null once tracing is off. */
  collector(request: CollectorRequest): Promise<Collector | null>;
  /** Ignored if `address` is no longer the collector's. */
  noteExport(address: Sealed, state: CollectorState): Promise<void>;
}

/** What a session needs from its tenant, apart from the catalog. */
export interface TenantAccount {
  /** Throws `not_found`, `rate_limited` or `budget_exceeded`. */
  admit(request: AdmissionRequest): Promise<Admission>;
  /**
   * Refuses a wanted call with `budget_exceeded` once the budget is spent. While the rest is only
   * leased or reserved it returns null: ask again shortly.
   */
  renew(renewal: Renewal): Promise<Lease | null>;
  /** Records the report and frees the run's lease. */
  settle(report: UsageReport, entry?: RunEntry): Promise<void>;
  /** Tells the index of a change that no report goes with. */
  indexRun(entry: RunEntry): Promise<void>;
  /** Lists a session that is given a file, so that it is erased in its time, run or no run. */
  noteUpload(session: string, user: string | undefined, epoch?: string): Promise<void>;
  /** Tells later runs that an endpoint is down, or up again. */
  noteEndpoint(name: string, up: boolean): Promise<void>;
  /** Null if the tenant has no such server. */
  serverAccess(name: string, user?: string): Promise<ServerAccess | null>;
  /** A current access token of the user's grant with this id. Null if it is of no more use. */
  userToken(holder: CredentialHolder, id: string, refusal?: Refusal): Promise<string | null>;
  /** The server turned the credential away, so the user is to be asked for another. */
  refuseCredential(holder: CredentialHolder, id: string): Promise<void>;
  /** Has the session told when the user has a credential. False if there is nothing to wait for. */
  watchCredential(holder: CredentialHolder, session: string): Promise<boolean>;
  /**
   * A current access token. `credential` is the `oauth` that came with the URL, and keeps a newer
   * URL's token from being sent to that one.
   */
  serverToken(name: string, credential: string, refusal?: Refusal): Promise<string>;
  /** Changes whenever a server or its tools do. */
  catalogVersion(): Promise<number>;
  /** Lists a server's tools again, and returns the catalog's version after that. */
  refreshServer(name: string): Promise<number>;
}
