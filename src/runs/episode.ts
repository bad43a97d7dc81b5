import { createHash } from "node:crypto";
import type { JsonObject } from "../api/json.ts";
import type { RunRecord } from "./run-record.ts";

/**
 * The `_meta` of the call under `key`. Both ids follow from what is stored, so they outlast a
 * crash. A grader's calls belong to the episode of the run that it grades.
 */
export function metaOf({ id, settings: { job } }: RunRecord, key: string): JsonObject {
  // A worker's run is named `<its parent's run>.<child>`.
  const [root] = (job?.kind === "grader" ? job.run : id).split(".", 1);
  return { "baton/episode": opaque(`episode ${root}`), "baton/call": opaque(`call ${id} ${key}`) };
}

function opaque(name: string): string {
  return createHash("sha256").update(name).digest("hex").slice(0, 32);
}
