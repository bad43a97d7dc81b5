import { BatonError, isBatonError } from "../../api/errors.ts";
import { hashJson } from "../../api/hash.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import { clipEnd } from "../../api/text.ts";
import type { CallOptions, CallOutcome } from "../../api/tool-source.ts";
import type { Answer } from "../../api/waits.ts";
import type { CatalogTool } from "../../loader/catalog/catalog.ts";
import { storeBlocks } from "../files/tool-files.ts";
import type { Entry } from "../journal/journal.ts";
import {
  type ActionKey,
  approvalKey,
  type Call,
  type CallResult,
  callIdAt,
  intentKey,
  type Key,
  pausedKey,
  resumedKey,
  sendingName,
} from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";
import type { SessionServices } from "../session-services.ts";
import { callContext } from "../tracing/ids.ts";
import { requireCredential } from "./authorization.ts";
import { CALL_WORDS, type CallWords } from "./call-words.ts";
import type { EffectScope } from "./effect-scope.ts";
import { answerAll, holdingElicit } from "./elicit.ts";
import { knownReadOnly } from "./servers.ts";
import { wait, withdrawWaits } from "./wait.ts";

type Names = { server: string; tool: string };
type ServerTool = ToolDefinition & { server: string };
type CallScope = EffectScope & { words: CallWords };
type FinalOutcome = Exclude<CallOutcome, { kind: "input_required" }>;

const PREVIEW_CHARACTERS = 500;
const MAX_QUESTION_ROUNDS = 10;

export const ERROR_CODES = {
  error: "tool_error",
  too_large: "result_too_large",
  unavailable: "server_unavailable",
  unauthorized: "not_authorized",
  unknown: "outcome_unknown",
} as const;

/** The entry for a load or call that is refused before anything is sent. */
export function rejection(
  code: string,
  message: string,
  call?: Partial<Names & { call_id: string; arguments: JsonObject }>,
): Entry<CallResult> {
  return {
    event: { type: "tool.rejected", ...call, error: { code, message } },
    detail: { error: message },
  };
}

/**
 * Calls a tool and records the result under `key`. `decide` says what to call, or refuses; once
 * anything of the call is recorded, it is not asked again.
 */
export function call(
  scope: EffectScope,
  key: ActionKey,
  decide: () => Promise<Call | Entry<CallResult>>,
  words = CALL_WORDS,
) {
  return scope.attempt.compositeStep(key, () => makeCall({ ...scope, words }, key, decide));
}

async function makeCall(
  scope: CallScope,
  key: ActionKey,
  decide: () => Promise<Call | Entry<CallResult>>,
): Promise<Entry<CallResult>> {
  const { attempt } = scope;
  const { record } = attempt;
  const begun = record.find(approvalKey(key)) ?? record.find(intentKey(key));
  const request = begun?.detail ?? (await attempt.readAhead(decide));
  if ("event" in request) return request;

  const names = { server: request.tool.server, tool: request.tool.name };
  const { readOnly } = record.settings;
  if (readOnly === true && !begun) await requireReadOnly(scope, request.tool);
  if (request.needsApproval) {
    const asked = { ...names, arguments: request.arguments };
    const question = (seq: number) => ({
      kind: "approval" as const,
      call_id: callIdAt(seq),
      ...asked,
    });
    const answer = await wait(attempt, approvalKey(key), question, { detail: request });
    if (answer.outcome !== "approved") {
      return refusal(scope.words, answer, { call_id: callId(scope, key), ...asked });
    }
  }
  if (readOnly === "unless_denied" && !record.find(intentKey(key))) {
    await requireReadOnly(scope, request.tool);
  }
  const access = record.find(intentKey(key))
    ? "ready"
    : await requireCredential(scope, names.server);
  if (access !== "ready") {
    const call_id = request.needsApproval ? callId(scope, key) : undefined;
    const refused = { call_id, ...names, arguments: request.arguments };
    return rejection(access, scope.words[access](names), refused);
  }

  const outcome = await converse(scope, key, request, names);
  withdrawWaits(attempt, key);
  const event = { type: "tool.returned" as const, call_id: callId(scope, key), ...names };
  const deferrable = onlyReads(request.tool);
  if (outcome.kind === "value") {
    // The gateway's caller is its own model, and gets a result as the server sent it.
    const keepsFiles = scope.files.available && record.settings.job.kind === "agent";
    const stored = keepsFiles && storeBlocks(scope.files, names.tool, outcome);
    if (stored) {
      const { returned, staged } = await stored;
      const files = staged?.files.map(({ name }) => name);
      const shown = { ...event, preview: preview(returned.value), files };
      return { event: shown, detail: returned, alongside: staged?.commit };
    }
    const { value, content } = outcome;
    return { event: { ...event, preview: preview(value) }, detail: { value, content }, deferrable };
  }
  const error = errorOf(outcome);
  return { event: { ...event, error }, detail: { error: outcome.message }, deferrable };
}

export function errorOf({ kind, message }: Exclude<FinalOutcome, { kind: "value" }>) {
  return { code: ERROR_CODES[kind], message: clipEnd(message, 2000) };
}

/** After a crash such a call is simply sent again, so it need not wait for its intent to be stored. */
const onlyReads = (tool: ToolDefinition) => tool.readOnly === true && tool.repeatable;

/** It records nothing, so that a replay stops here too and Python never gets an error to catch. */
export async function requireReadOnly({ attempt, servers }: EffectScope, tool: CatalogTool) {
  const { server, name } = tool;
  if (knownReadOnly(tool) ?? (await attempt.work(() => servers.isReadOnly(server, name)))) return;
  throw new BatonError(
    "not_read_only",
    `The run is read_only, and was stopped before it called ${server}/${name}, which is not marked read-only. If that tool changes nothing, have its server set readOnlyHint. If it does, give the task a setup, or run it without read_only.`,
  );
}

/** Sends the call, and again for as long as the server has questions or wants another credential. */
async function converse(scope: CallScope, key: ActionKey, request: Call, names: Names) {
  const { attempt } = scope;
  let resume: CallOptions["resume"];
  for (let round = 0; round <= MAX_QUESTION_ROUNDS; round++) {
    const pause = pausedKey(key, round);
    const paused = attempt.record.find(pause)?.detail;
    const outcome = paused ?? (await scope.limit(() => send(scope, key, round, request, resume)));
    if (outcome.kind !== "input_required" && outcome.kind !== "unauthorized") return outcome;
    if (!paused) {
      const event = { type: "tool.paused" as const, call_id: callId(scope, key), ...names };
      attempt.append(pause, { event, detail: outcome });
    }
    if (outcome.kind === "unauthorized") {
      const isLast = round === MAX_QUESTION_ROUNDS;
      const wasSent = attempt.record.find(resumedKey(key, round + 1));
      if (wasSent || (!isLast && (await requireCredential(scope, names.server)) === "ready"))
        continue;
      return { ...outcome, message: scope.words.not_authorized(names) };
    }
    const answers = await answerAll(attempt, pause, names, outcome.questions);
    resume = { state: outcome.state, answers };
  }
  const message = scope.words.tooManyQuestions(MAX_QUESTION_ROUNDS);
  return { kind: "error", message } satisfies FinalOutcome;
}

function send(
  scope: CallScope,
  key: ActionKey,
  round: number,
  request: Call,
  resume: CallOptions["resume"],
): Promise<CallOutcome> {
  const { attempt } = scope;
  const { tool } = request;
  const names = { server: tool.server, tool: tool.name };
  const intent: Key = round === 0 ? intentKey(key) : resumedKey(key, round);
  const deferrable = round === 0 && onlyReads(tool);
  const entry = (seq: number): Entry<unknown> => ({
    event:
      round === 0
        ? calledEvent(callId(scope, key, seq), request)
        : { type: "tool.resumed", call_id: callId(scope, key), ...names },
    detail: round === 0 ? request : undefined,
    deferrable,
  });
  return afterIntent(scope, tool, intent, entry, () => {
    const elicit = holdingElicit(
      attempt,
      sendingName(intent, attempt.record.journal.lastSeq),
      names,
    );
    const sending = () => deliver(scope, key, tool, request.arguments, { elicit, resume });
    return deferrable ? attempt.readAhead(sending) : attempt.work(sending);
  });
}

/** Stores the intent, then sends. An intent found without its result is what a crash leaves. */
export async function afterIntent(
  { attempt, words = CALL_WORDS }: EffectScope & Partial<CallScope>,
  { server, name, repeatable, readOnly }: ServerTool,
  intent: Key,
  entry: (seq: number) => Entry<unknown>,
  send: () => Promise<CallOutcome>,
): Promise<CallOutcome> {
  if (!attempt.record.find(intent)) {
    attempt.append(intent, entry);
    return send();
  }
  const lost = { kind: "unknown", message: words.lostInRestart({ server, tool: name }) } as const;
  if (!repeatable) return lost;
  // Questions from an interrupted sending have nobody left to take their answers.
  withdrawWaits(attempt, intent);
  const outcome = await send();
  // This sending was not delivered, but the one before the restart may have been.
  return outcome.kind === "unavailable" && !readOnly ? lost : outcome;
}

/** Puts the call under `key` on the wire. */
export async function deliver(
  { attempt, servers, services }: EffectScope,
  key: Key,
  tool: ServerTool,
  values: JsonObject,
  options: Pick<CallOptions, "elicit" | "resume">,
): Promise<CallOutcome> {
  try {
    const { user } = attempt.record.settings;
    const connection = await servers.connection(tool.server, user);
    const meta = metaOf(services, attempt.record, key);
    return await connection.call(tool, values, { ...options, meta, user, signal: attempt.signal });
  } catch (error) {
    if (!isBatonError(error)) throw error;
    return { kind: "unavailable", message: error.message };
  }
}

/** A call is named after its first entry: its approval, or else its intent at `seq`. */
function callId({ attempt: { record } }: EffectScope, key: ActionKey, seq?: number): string {
  return (
    record.find(intentKey(key))?.event.call_id ??
    callIdAt(record.find(approvalKey(key))?.seq ?? seq)
  );
}

function refusal(words: CallWords, answer: Answer, call: Names & { call_id: string }) {
  return answer.outcome === "denied"
    ? rejection("approval_denied", words.denied(call, answer.reason), call)
    : rejection("approval_expired", words.expired(call), call);
}

export function calledEvent(call_id: string, { tool, arguments: values }: Call) {
  const named = { type: "tool.called", call_id, server: tool.server, tool: tool.name } as const;
  return { ...named, preview: preview(values), ...(tool.readOnly && { read_only: true as const }) };
}

export function preview(value: Json): string {
  return clipEnd(JSON.stringify(value), PREVIEW_CHARACTERS);
}

/**
 * The `_meta` of the call under `key`. Both ids follow from what is stored, so they outlast a
 * crash. A grader's calls belong to the episode of the run that it grades.
 */
function metaOf(
  { tenantId, session }: SessionServices,
  { id, settings: { job, trace } }: RunRecord,
  key: string,
): JsonObject {
  // A worker's session and run are named after its parent's.
  const [rootSession] = session.split("/", 1);
  const [rootRun] = (job.kind === "grader" ? job.run : id).split(".", 1);
  // A run's id may come from a caller's Idempotency-Key, so it is unique only within its session.
  return {
    "baton/episode": hashJson(["episode", tenantId, rootSession, rootRun], 32),
    "baton/call": hashJson(["call", tenantId, session, id, key], 32),
    ...callContext(trace, key),
  };
}
