import type { Candidate } from "../../api/agent-fields.ts";
import type { Agent } from "../../api/agents.ts";
import type { HookConfig, SlackConfig } from "../../api/hooks.ts";
import type { SearchConfig } from "../../api/search.ts";
import type { SkippedTool } from "../../api/servers.ts";
import type { Sealed, SealedEndpoint, SealedServer } from "../admission/admission.ts";

export interface StoredServer extends SealedServer {
  /** The URL with its secret parts masked. */
  shown_url?: string;
  header_names: string[];
  /** It uses OAuth, and there is a grant for it. */
  authorized: boolean;
  per_user?: {
    /** Baton's own, as of the saving, for the links that users are given. */
    origin: string;
    /** What its users' grants are for, as `oauth` is for the tenant's. False if it can have none. */
    oauth: string | false;
    connect_url?: string;
  };
  /** The owner's description, which comes before the server's own. */
  description?: string;
  listing: {
    description: string;
    /** Tells whether a new listing differs. */
    /** Masked, as `shown_url` is. */
    base_url?: string;
    digest: string;
    tool_count: number;
    skipped: SkippedTool[];
    warnings: string[];
  };
}

export interface StoredHook extends Omit<HookConfig, "secret" | "callback" | "slack"> {
  name: string;
  /** With its secret parts masked. */
  callback?: { url: string };
  slack?: Omit<SlackConfig, "bot_token">;
  /** JSON of `{secret, callback, slack}`. */
  secrets: Sealed;
}

/** The live version's settings and number. `trial` tells a candidate from an earlier one of that version. */
export type StoredAgent = Agent & {
  version: number;
  candidate?: Candidate & { trial: string; agent: Agent };
};

export const liveAgent = ({ version: _, candidate: _candidate, ...agent }: StoredAgent): Agent =>
  agent;

/** The live version, and the candidate if there is one. */
export const agentsInUse = (stored: StoredAgent): Agent[] =>
  stored.candidate ? [stored, stored.candidate.agent] : [stored];

/** The `source` of the server that holds the Worker's own functions. */
export const FUNCTIONS_SOURCE = "functions";

export const SEARCH = "search";

/** What is stored for each kind: a stored format. */
export interface Stored {
  endpoint: SealedEndpoint;
  server: StoredServer;
  agent: StoredAgent;
  hook: StoredHook;
  /** There is one, named `SEARCH`. */
  search: SearchConfig & { name: string };
}
export type Kind = keyof Stored;

export interface Entry<K extends Kind> {
  value: Stored[K];
  /** A copy of the operator's. */
  shared: boolean;
  revision: number;
}

/** A row as it passes from the shared configuration to a tenant. A null body is a deletion. */
export interface Revision {
  kind: Kind;
  name: string;
  revision: number;
  body: string | null;
}
