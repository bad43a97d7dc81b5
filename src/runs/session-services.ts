import type { FileRef } from "../api/files.ts";
import type { RunRequest } from "../api/runs.ts";
import type { ToolSources } from "../api/tool-source.ts";
import type { TrajectoryCall } from "../api/trajectories.ts";
import type { Answer } from "../api/waits.ts";
import type { WorkerModels } from "../api/worker-models.ts";
import type { Catalog, EarlySearch } from "../loader/catalog/catalog.ts";
import type { Library } from "../loader/library/library.ts";
import type { Bucket } from "../storage/bucket.ts";
import type { Admission, TenantAccount, TenantTracing } from "../tenants/admission/admission.ts";
import type { Vault } from "../tenants/security/vault.ts";
import type { UserNotes } from "../tenants/users/notes.ts";
import type { Action, Recording } from "./journal/actions.ts";
import type { Change } from "./journal/keys.ts";
import type { Parent, ReplaySettings } from "./journal/run-store.ts";
import type { ChildReport, ParentReply } from "./spending/parent-link.ts";
import type { ChildRun } from "./views/served.ts";

/** A worker's task, with what it inherits from the run that it works for. */
export type ChildTask = Pick<
  RunRequest,
  "agent" | "input" | "user" | "timezone" | "context" | "now" | "read_only"
> & {
  parent: Parent;
  scheduled?: true;
  replay?: ReplaySettings;
  /** Files of its parent's, which keeps them for as long as its run goes on. */
  lent?: FileRef[];
};

/** With the search for the run's task, if its agent will begin with that. */
export type SearchedAdmission = Admission & { search?: EarlySearch };

export type ChildNews = { run: ChildRun } | { report: ChildReport };

export type ActivityLine = Record<string, string>;

/** What a run and its workers did, for a judge: cells, calls, results, plans and replies. */
export interface Activity {
  lines: ActivityLine[];
  /** How many there would be, had none been left out of the middle. */
  total: number;
}

/** A call to another object failed for a reason that may pass, such as its reset in a deploy. */
export class Unreachable extends Error {
  override readonly name = "Unreachable";
}

/** What a session may ask of its child, which asks nothing of it. Every call is harmless to repeat. */
export interface ChildSession {
  /**
   * Starts the child's one run unless it has begun, and resolves once it ends, waits, or has a
   * report. `reply` answers the report that the last such call brought.
   */
  followChild(task: ChildTask, reply?: ParentReply): Promise<ChildNews>;
  answerChild(run: string, wait: string, answer: Answer): Promise<void>;
  /** What the child's run and its own workers changed. Nothing, if it never began. */
  childChanges(): Promise<Change[]>;
  /** Every call that they sent, with its result. */
  childCalls(): Promise<TrajectoryCall[]>;
  /** Those and their questions, as a replay needs them. */
  childActions(): Promise<Action[]>;
  /** The files that they wrote. */
  childFiles(): Promise<FileRef[]>;
  /** What they did, in about `most` lines. */
  childActivity(most: number): Promise<Activity>;
  /** Resolves once the run has ended. One that arrives later is never granted a model call. */
  cancelChild(): Promise<ChildRun | null>;
  erase(): Promise<void>;
}

/** Everything outside a session's own storage. */
export interface SessionServices {
  session: string;
  tenantId: string;
  tenant: TenantAccount & TenantTracing & UserNotes & Library;
  /** The tenant's catalog, as of that version or later. */
  catalog(version: number): Catalog;
  /** Has the catalog answer its next search from this one, if the two are the same. */
  expectSearch(version: number, search: EarlySearch): void;
  child(session: string): ChildSession;
  /** What a run of any of the tenant's sessions did. */
  recording(session: string, run: string): Promise<Recording>;
  sources: ToolSources;
  models?: WorkerModels;
  /** For the bytes of its files, and of its workers'. Absent if the deployment has none. */
  bucket?: Bucket;
  vault: Vault;
  fetch: typeof fetch;
  /** It takes none of the connections that runs queue for. */
  collectorFetch: typeof fetch;
  /** Resolves once all that was written is on disk. */
  flush(): Promise<void>;
  /** Replaces the session's one alarm. */
  setAlarm(time: number | null): void;
}

/** No session that a caller names has a slash in its name. */
export function childSessionName(parent: string, run: string, child: string): string {
  return `${parent}/${run}/${child}`;
}

export function childOf(services: SessionServices, run: string, child: string): ChildSession {
  return services.child(childSessionName(services.session, run, child));
}
