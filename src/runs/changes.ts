import { BatonError } from "../api/errors.ts";
import { GRADE_LIMITS } from "../api/grades.ts";
import type { JsonObject } from "../api/json.ts";
import type { Call } from "./call.ts";
import { childSession } from "./delegate.ts";
import type { EffectScope } from "./effect-scope.ts";
import type { RunRecord } from "./run-record.ts";
import { knownReadOnly } from "./servers.ts";
import type { World } from "./world.ts";

/** A call that changed something, or may have. */
export interface Change {
  server: string;
  tool: string;
  arguments: JsonObject;
  /** No result came, so it may or may not have taken effect. */
  unanswered: boolean;
  /** Its tool was stored without saying whether it is read-only. */
  unclassified: boolean;
  /** The conductor's round in which a worker made it. */
  round?: number;
}

/** `changesOf`, once the servers have been asked about any tools that are unclassified. */
export async function classifiedChanges(
  { attempt, world, servers }: EffectScope,
  record: RunRecord,
): Promise<Change[]> {
  return attempt.work(async () => {
    const asked = new Map<string, boolean | undefined>();
    const kept: Change[] = [];
    for (const change of await changesOf(record, world)) {
      const { server, tool, unclassified } = change;
      const name = `${server}/${tool}`;
      if (unclassified && !asked.has(name)) asked.set(name, await servers.isReadOnly(server, tool));
      const readOnly = unclassified && asked.get(name);
      if (!readOnly) kept.push({ ...change, unclassified: readOnly === undefined });
    }
    return kept;
  });
}

/** The calls of a run and of its workers, but for those that failed or are known only to read. */
export async function changesOf(record: RunRecord, world: World): Promise<Change[]> {
  const changes: Change[] = [];
  let characters = 0;
  const add = (change: Change) => {
    characters += JSON.stringify(change).length;
    if (characters > GRADE_LIMITS.changeCharacters) {
      const message = `The run's calls hold over ${GRADE_LIMITS.changeCharacters} characters, too many to compare. Grade it with "verify".`;
      throw new BatonError("too_large", message);
    }
    changes.push(change);
  };
  const { journal } = record;
  for (const { seq, type, key } of [...record.marks]) {
    if (type === "child.started") {
      const { child, round } = journal.body<typeof type>(seq);
      const worker = world.relative(childSession(world.session, record.id, child));
      for (const change of await worker.childChanges()) add({ ...change, round });
    }
    if (type !== "tool.called") continue;
    const { tool, arguments: values } = journal.detail<Call>(seq);
    const readOnly = knownReadOnly(tool);
    if (readOnly) continue;
    const end = record.find(String(key).replace(/ sent 0$/, ""));
    const error = end && journal.body<"tool.returned">(end.seq).error;
    const unanswered = !end || error?.code === "outcome_unknown";
    if (error && !unanswered && error.code !== "result_too_large") continue;
    const unclassified = readOnly === undefined;
    add({ server: tool.server, tool: tool.name, arguments: values, unanswered, unclassified });
  }
  return changes;
}
