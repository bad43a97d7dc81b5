import type { ActionKey, Call } from "../../runs/journal/keys.ts";
import type { RunView } from "../../runs/journal/run-record.ts";
import { type Decision, turnKey, turnOf } from "../keys.ts";
import { type CallLog, identityOf, type LoggedCall, mayWrite } from "./call-log.ts";
import type { SkillCall } from "./skill-log.ts";

interface Earlier {
  result: LoggedCall;
  /** Its turn is being taken again, so it stands whatever else has changed since. */
  redone: boolean;
}

/**
 * Keeps one turn from doing again what the turns before it did. A model that mends a turn writes
 * all of it anew, and one that is stuck writes the same turn once more. Their calls that have
 * already been made get the earlier result, each at most once, and are not sent.
 */
export class Repeats {
  readonly #record: RunView;
  readonly #log: CallLog;
  #latest: { turn: number; earlier: Map<string, Earlier[]> } | undefined;
  readonly #toResume = new Map<SkillCall<LoggedCall>, Map<string, LoggedCall[]>>();

  constructor(record: RunView, log: CallLog) {
    this.#record = record;
    this.#log = log;
  }

  /** The result to hand back in place of sending this call, if it repeats one. */
  take(key: ActionKey, call: Omit<Call, "needsApproval">): LoggedCall | undefined {
    const turn = turnOf(key);
    if (this.#latest?.turn !== turn) this.#latest = { turn, earlier: this.#before(turn) };
    const { earlier } = this.#latest;
    const identity = () => identityOf(call.tool.server, call.tool.name, call.arguments);
    const resumed = this.#resumed(key, identity);
    if (resumed) {
      const others = earlier.get(identity())?.filter(({ result }) => result.seq !== resumed.seq);
      if (others) earlier.set(identity(), others);
      return resumed;
    }
    if (call.tool.repeatable || earlier.size === 0) return undefined;
    const found = earlier.get(identity())?.shift();
    if (!found) return undefined;
    // While a question waited, the user may have changed what was read.
    if (!mayWrite(call.tool) && this.#log.lastBuiltIn("ask_user") > found.result.seq)
      return undefined;
    return found.redone || !this.#log.wroteAfter(found.result.seq) ? found.result : undefined;
  }

  /**
   * A skill that broke off is handed its reads too, up to its last change. Read anew, "the latest
   * email" would be another, and a model cannot leave out the part of a skill that is done.
   */
  #resumed(key: ActionKey, identity: () => string): LoggedCall | undefined {
    for (const skill of this.#log.skills.around(key)) {
      if (skill.resumes.length === 0) continue;
      if (!this.#toResume.has(skill)) {
        // After a crash or a wait, it has had some of them already.
        const used = new Set(skill.results.map(({ seq }) => seq));
        const left = skill.resumes.filter(({ seq }) => !used.has(seq));
        this.#toResume.set(skill, Map.groupBy(left, identityOfResult));
      }
      const result = this.#toResume.get(skill)?.get(identity())?.shift();
      if (result) return result;
    }
    return undefined;
  }

  /** The results that a turn may be handed, by the identity of their calls. */
  #before(turn: number): Map<string, Earlier[]> {
    const log = this.#log;
    const action = (at: number) => actionIn(this.#record, at);
    const own = action(turn);
    const polls = !!own && sleeps(own);
    // After a crash or a wait, this turn has had some of its results already.
    const used = new Set(log.of(turn).map(({ seq }) => seq));
    const earlier: Earlier[] = [];
    let isLatest = true;
    for (let at = turn - 1; at > 0; at--) {
      const results = log.of(at).filter(({ suspect }) => !suspect);
      for (const result of results.filter(({ seq }) => !used.has(seq))) {
        const writes = mayWrite(result.call().tool);
        const redone = writes && (log.wentWrong(at) || isCopied(own, action(at)));
        if (writes || (isLatest && !polls)) earlier.push({ result, redone });
      }
      // What was changed before that turn may have been undone in it.
      if (results.some((result) => mayWrite(result.call().tool))) break;
      isLatest &&= results.length === 0;
    }
    return Map.groupBy(earlier, ({ result }) => identityOfResult(result));
  }
}

export const identityOfResult = ({ server, tool, call }: LoggedCall): string =>
  identityOf(server, tool, call().arguments);

/** Whether a turn only copies lines of an earlier one, all of them or some. */
function isCopied(action: string | undefined, earlier: string | undefined): boolean {
  const lines = new Set(earlier?.split("\n"));
  return !!action?.split("\n").every((line) => lines.has(line));
}

/** A cell that sleeps is waiting for something to change. */
export const sleeps = (action: string): boolean => action.includes("sleep(");

export const actionIn = (record: RunView, turn: number) =>
  actionOf(record.find(turnKey(turn))?.detail);

/** What a turn does, without its comments, blank lines and call ids. */
export function actionOf(decision: Decision | undefined): string | undefined {
  if (decision?.kind === "cell") {
    const lines = decision.code.split("\n").map((line) => line.trimEnd());
    return lines.filter((line) => !/^\s*(#|$)/.test(line)).join("\n");
  }
  if (decision?.kind !== "calls") return undefined;
  return decision.calls.map((call) => JSON.stringify([call.name, call.arguments])).join("\n");
}
