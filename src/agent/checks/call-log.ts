import { createHash } from "node:crypto";
import { canonical } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { ERROR_CODES } from "../../runs/effects/call.ts";
import type { StoredEntry } from "../../runs/journal/journal.ts";
import { type Call, type CallResult, intentOf, valueIn } from "../../runs/journal/keys.ts";
import type { RunView } from "../../runs/journal/run-record.ts";
import { turnOf } from "../keys.ts";
import { SkillLog } from "./skill-log.ts";

/** The code of the `tool.rejected` event for a call that got an earlier call's result. */
export const REPEATED_CALL = "repeated_call";

/** A call that returned a value, even if that was too large to take. */
export interface LoggedCall {
  /** Of the event that holds the value. */
  seq: number;
  server: string;
  tool: string;
  /** The start of the value, as JSON. Empty if it was too large. */
  preview: string;
  /** The value reads like an error, although the server did not mark it as one. */
  suspect: boolean;
  /** It was not sent in this turn: the value is an earlier call's. */
  reused: boolean;
  /** A skill made the call, so the model has not seen it. */
  inSkill: boolean;
  /** These read the journal, so they are asked only when needed. */
  value(): Json;
  reply(): CallResult;
  call(): Call;
}

/** What a run's calls have returned, reads included, turn by turn. It is a view of the journal. */
export class CallLog {
  readonly #record: RunView;
  readonly #turns = new Map<number, LoggedCall[]>();
  readonly #bySeq = new Map<number, LoggedCall>();
  readonly #wentWrong = new Set<number>();
  /** The calls sent since `#lastWrite` was brought up to date. */
  readonly #sent: StoredEntry<"tool.called">[] = [];
  readonly #skills = new SkillLog<LoggedCall>();
  readonly #builtIns = new Map<string, number>();
  #lastWrite = 0;
  #read = 0;

  constructor(record: RunView) {
    this.#record = record;
  }

  of(turn: number): LoggedCall[] {
    this.#catchUp();
    return this.#turns.get(turn) ?? [];
  }

  all(): LoggedCall[] {
    this.#catchUp();
    return [...this.#bySeq.values()];
  }

  get skills(): SkillLog<LoggedCall> {
    this.#catchUp();
    return this.#skills;
  }

  /** Whether the turn's cell failed, or any of its calls did. */
  wentWrong(turn: number): boolean {
    this.#catchUp();
    return this.#wentWrong.has(turn);
  }

  /** Whether a call that may change something was sent after the event `seq`. */
  wroteAfter(seq: number): boolean {
    this.#catchUp();
    this.#lastWrite =
      this.#sent.splice(0).findLast(({ detail }) => mayWrite(detail.tool))?.seq ?? this.#lastWrite;
    return this.#lastWrite > seq;
  }

  /** The event in which this built-in last gave a value, or 0. */
  lastBuiltIn(name: string): number {
    this.#catchUp();
    return this.#builtIns.get(name) ?? 0;
  }

  #catchUp(): void {
    for (const entry of this.#record.entries.slice(this.#read)) {
      const turn = turnOf(entry.key);
      if (!turn) continue;
      if (entry.type === "tool.called") this.#sent.push(entry);
      if (entry.type === "built_in.called") this.#builtIns.set(entry.event.name, entry.seq);
      this.#skills.note(entry, turn);
      const result = this.#resultAt(entry);
      if (result ? result.suspect || !result.preview : this.#isFailure(entry))
        this.#wentWrong.add(turn);
      if (!result) {
        if (this.#skills.isRunning && this.#isInDoubt(entry))
          this.#skills.noteEnd(entry.key, undefined, true);
        continue;
      }
      if (this.#skills.calls.length > 0) {
        const writes = mayWrite(result.call().tool);
        if (writes && !result.suspect) this.#skills.noteChange(result.tool, turn);
        // A change that seems to have failed is to be tried again.
        if (!writes || !result.suspect) this.#skills.noteEnd(entry.key, result, writes);
      }
      if (!result.reused) this.#bySeq.set(result.seq, result);
      const results = this.#turns.get(turn) ?? [];
      results.push(result);
      this.#turns.set(turn, results);
    }
    this.#read = this.#record.entries.length;
  }

  /** Asked of an entry that holds no result. */
  #isFailure(entry: StoredEntry): boolean {
    if (entry.type === "cell.finished") return entry.event.failed;
    return entry.type === "tool.returned" || entry.type === "tool.rejected";
  }

  #isInDoubt(entry: StoredEntry): boolean {
    if (entry.type !== "tool.returned" || entry.event.error?.code !== ERROR_CODES.unknown)
      return false;
    return mayWrite(this.#record.get(intentOf(entry)).detail.tool);
  }

  #resultAt(entry: StoredEntry): LoggedCall | undefined {
    if (entry.type === "tool.rejected" && entry.event.error.code === REPEATED_CALL) {
      const first = this.#bySeq.get(entry.detail.repeats ?? 0);
      return first && { ...first, reused: true };
    }
    if (entry.type !== "tool.returned") return undefined;
    const { server, tool, preview = "", error } = entry.event;
    if (error && error.code !== ERROR_CODES.too_large) return undefined;
    const call = () => this.#record.get(intentOf(entry)).detail;
    return {
      ...{ seq: entry.seq, server, tool, preview, call },
      suspect: looksLikeError(preview) && looksLikeError(without(preview, call().arguments)),
      reused: false,
      inSkill: this.#skills.isRunning,
      value: () => valueIn(entry.detail),
      reply: () => entry.detail,
    };
  }
}

/** "Not found" is an answer like any other to a skill that looks something up. */
export function isDoubtful({ suspect, inSkill, call }: LoggedCall): boolean {
  return suspect && (!inSkill || mayWrite(call().tool));
}

/** "Created: Login failed" only repeats what the call said. */
function without(json: string, values: JsonObject): string {
  const texts = Object.values(values).filter(
    (value) => typeof value === "string" && value.length > 3,
  );
  return texts.reduce<string>(
    (rest, text) => rest.replaceAll(JSON.stringify(text).slice(1, -1), ""),
    json,
  );
}

const READING_VERB =
  /^(?:get|list|search|find|read|fetch|query|lookup|describe|poll|wait|check(?! (?:in|out|off)\b))\b/;
/** As in `jira_get_issue` or `build_status`. These count only in a name that has no `WRITING_VERB`. */
const READING_WORD = /\b(?:get|fetch|describe)\b|\b(?:status|progress)$/;
const WRITING_VERB =
  /\b(?:set|update|change|edit|modify|post|put|patch|create|add|send|publish|save|write|mark|toggle|advance|report|log|record|delete|remove)\b/;

/** Most servers do not say which tools only read, so a plain name is believed too. */
export function mayWrite({ readOnly, name }: Call["tool"]): boolean {
  if (readOnly) return false;
  const words = name
    .replace(/(?<=[a-z\d])(?=[A-Z])|[^A-Za-z\d]+/g, " ")
    .trim()
    .toLowerCase();
  // `find_and_replace` and `get_or_create` begin like reads.
  if (/ (?:and|or) /.test(words)) return true;
  return !READING_VERB.test(words) && (!READING_WORD.test(words) || WRITING_VERB.test(words));
}

/** The same for two calls of one tool with the same arguments, in whatever order. */
export function identityOf(server: string, tool: string, values: JsonObject): string {
  return createHash("sha256")
    .update(canonical([server, tool, values]))
    .digest("base64");
}

/** Longer text that merely mentions a failure is more likely a document than a message. */
const MESSAGE_CHARACTERS = 160;

const OPENS_AS_ERROR =
  /^"\W{0,4}(?:(?:\w+ )?(?:\w*error|exception)\s?(?:[:(-]|\d{3})|error \w+ing\b|an? (?:\w+ )?error\b|traceback\b|(?:failed|unable) to\b|(?:could not|couldn't|cannot|can't)\b)/i;
const FAILURE =
  /\b(?:not (?:found|provided|valid|allowed|permitted|authori[sz]ed|supported)|invalid|failed|denied|forbidden|unauthori[sz]ed|does(?: not|n't) exist|no such|missing|is required|timed out)\b/i;
const FAILURE_FIELD =
  /^\{(?:"[^"]*":[^,{[]*,){0,4}"(?:errors?":(?:"[^"]|\{"|\[[^\]]|true)|(?:success|ok)":false|status":"error")/i;

/** Whether a result, given as the start of its JSON, is an error that came as an ordinary value. */
export function looksLikeError(json: string): boolean {
  const isMessage = json.startsWith('"') && json.length <= MESSAGE_CHARACTERS;
  return OPENS_AS_ERROR.test(json) || (isMessage && FAILURE.test(json)) || FAILURE_FIELD.test(json);
}
