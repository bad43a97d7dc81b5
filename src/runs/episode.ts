import { createHash } from "node:crypto";
import type { JsonObject } from "../api/json.ts";
import type { RunRecord } from "./run-record.ts";
import type { World } from "./world.ts";

/**
 * The `_meta` of the call under `key`. Both ids follow from what is stored, so they outlast a
 * crash. A grader's calls belong to the episode of the run that it grades.
 */
export function metaOf(
  { tenantId, session }: World,
  { id, settings: { job } }: RunRecord,
  key: string,
): JsonObject {
  // A worker's session and run are named after its parent's.
  const [rootSession] = session.split("/", 1);
  const [rootRun] = (job.kind === "grader" ? job.run : id).split(".", 1);
  // A run's id may come from a caller's Idempotency-Key, so it is unique only within its session.
  return {
    "baton/episode": opaque("episode", tenantId, rootSession, rootRun),
    "baton/call": opaque("call", tenantId, session, id, key),
  };
}

function opaque(...names: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(names)).digest("hex").slice(0, 32);
}
