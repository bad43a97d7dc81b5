import type { Run, RunRequest } from "../api/runs.ts";
import type { Usage } from "../api/usage.ts";
import type { Answer } from "../api/waits.ts";
import type { Catalog } from "../loader/catalog.ts";
import type { TenantAccount } from "../tenants/admission.ts";
import type { Vault } from "../tenants/vault.ts";
import type { Change } from "./changes.ts";
import type { Parent } from "./run-store.ts";

/** A worker's task, with what it inherits from the run that it works for. */
export type ChildTask = Pick<RunRequest, "agent" | "input" | "now" | "read_only"> & {
  parent: Parent;
};

/** What one session may ask of another of its tenant. Every call is harmless to repeat. */
export interface Relative {
  /** Starts the child's one run unless it has begun, and resolves once it ends or waits. */
  runChild(task: ChildTask): Promise<Run>;
  answerChild(run: string, wait: string, answer: Answer): Promise<void>;
  /** What the child's run and its own workers changed. Nothing, if it never began. */
  childChanges(): Promise<Change[]>;
  /** A run that arrives after this fails at its first `chargeParent`. */
  cancelChild(): Promise<void>;
  /** Tells a parent what its child has spent. Throws if the shared caps allow no more calls. */
  chargeParent(parent: Parent, usage: Usage): Promise<void>;
  erase(): Promise<void>;
}

/** Everything outside a session's own storage. */
export interface World {
  session: string;
  tenantId: string;
  tenant: TenantAccount;
  /** The tenant's catalog, as of that version or later. */
  catalog(version: number): Catalog;
  relative(session: string): Relative;
  vault: Vault;
  fetch: typeof fetch;
  /** Resolves once all that was written is on disk. */
  stored(): Promise<void>;
  /** Replaces the session's one alarm. */
  setAlarm(time: number | null): void;
}
