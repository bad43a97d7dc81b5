import type { TenantChange, TenantSettings } from "../api/tenants.ts";
import type { Tracing } from "../api/tracing.ts";
import type { UserLimits } from "../api/users.ts";
import type { Database } from "../storage/database.ts";
import type { Sealed } from "./admission/admission.ts";

/** Whether the shared tools are in the tenant's own catalog. Until they all are, it reads the source's. */
export type SharedTools = "borrowed" | "copying" | "copied";

/** A tenant's single values, one row each. */
interface State {
  /** The internal id. */
  id: string;
  /** What the operator calls it. Copied from the directory when first asked for. */
  name: string;
  settings: TenantSettings;
  /** The default for each end user. */
  userLimits: UserLimits;
  /** `secrets` is JSON of `{url, headers}`. */
  tracing: (Tracing & { secrets: Sealed; protobuf?: boolean }) | null;
  deleting: boolean;
  /** Counts changes to servers: to their tools, and to how they are reached. */
  catalogVersion: number;
  /** The last revision of the shared configuration that was copied here. */
  mirrored: number;
  sharedTools: SharedTools;
  /** The shared configuration's object was once busy, so the tenant asks a relay instead. */
  relayed: boolean;
  /** The name of the shared server that holds the Worker's own functions. */
  functionServer: string | null;
  /** The admissions of the last minute, a second to an entry. */
  admissions: { at: number; count: number }[];
  /** When a schedule's alarm last looked for sessions that are past retention. */
  sweptAt: number;
  /** The day on which old reports were last forgotten. */
  pruned: string;
  /** The last run that is in the full-text index, and the size of all the runs up to it. */
  searchable: { position: number; bytes: number };
  /** Identifies the model whose vectors are stored. */
  embeddingModel: string;
  /** The batches that have failed in a row at one revision of the embeddings endpoint. */
  embeddingFault: { revision: string; error: string; failures: number; retryAt: number } | null;
}

const INITIAL: State = {
  id: "",
  name: "",
  settings: {
    limits: { tokens_per_month: null, cost_per_month: null, runs_per_minute: null },
    retention_days: null,
  },
  userLimits: {},
  tracing: null,
  deleting: false,
  catalogVersion: 0,
  mirrored: 0,
  sharedTools: "copied",
  relayed: false,
  functionServer: null,
  admissions: [],
  sweptAt: 0,
  pruned: "",
  searchable: { position: 0, bytes: 0 },
  embeddingModel: "",
  embeddingFault: null,
};

export function readState<Name extends keyof State>(database: Database, name: Name): State[Name] {
  const [row] = database.query<{ value: string }>("SELECT value FROM state WHERE name = ?", name);
  return row ? JSON.parse(row.value) : structuredClone(INITIAL[name]);
}

export function writeState<Name extends keyof State>(
  database: Database,
  name: Name,
  value: State[Name],
): void {
  database.query("INSERT OR REPLACE INTO state VALUES (?, ?)", name, JSON.stringify(value));
}

export function changeSettings(database: Database, change: TenantChange): TenantSettings {
  const before = readState(database, "settings");
  const settings = { ...before, ...change, limits: { ...before.limits, ...change.limits } };
  writeState(database, "settings", settings);
  return settings;
}
