import type { Attempt } from "../../runs/attempt.ts";
import type { Call } from "../../runs/call.ts";
import type { Decision } from "../decide.ts";
import { type CallLog, identityOf, type Result } from "./call-log.ts";

/**
 * Keeps one turn from doing again what the turns before it did. A model that mends a failed cell
 * writes all of it anew, and one that is stuck writes the same cell once more. Their calls that
 * have already taken effect get the earlier result, each at most once, and are not sent.
 */
export class Repeats {
  readonly #earlier: Map<string, Result[]>;
  /** A different cell can repeat only the very last change, and only until it makes another. */
  readonly #lastOnly: boolean;

  constructor(attempt: Attempt, log: CallLog, turn: number) {
    const changesOf = (at: number) =>
      log.of(at).filter((result) => !result.suspect && !result.call().tool.repeatable);
    const failed = (at: number) => {
      const end = attempt.record.find(`turn ${at} cell finished`);
      return !!end && attempt.record.journal.body<"cell.finished">(end.seq).failed;
    };
    const action = (at: number) => actionOf(attempt.recorded<Decision>(`turn ${at}`));

    const earlier: Result[][] = [];
    this.#lastOnly = false;
    for (let at = turn - 1; at > 0; at--) {
      const changes = changesOf(at);
      if (changes.length === 0) continue;
      if (failed(at)) {
        earlier.unshift(changes);
        continue;
      }
      if (earlier.length > 0) break;
      this.#lastOnly = action(at) !== action(turn);
      earlier.push(this.#lastOnly ? changes.slice(-1) : changes);
      break;
    }
    // After a crash or a wait, this turn has had some of its results already.
    const had = changesOf(turn);
    const bySeq = new Map(earlier.flat().map((result) => [result.seq, result]));
    for (const { seq, reused } of had) {
      if (reused) bySeq.delete(seq);
      else if (this.#lastOnly) bySeq.clear();
    }
    this.#earlier = Map.groupBy(bySeq.values(), (result) =>
      identityOf(result.server, result.tool, result.call().arguments),
    );
  }

  /** The result to hand back in place of sending this call, if it repeats one. */
  take({ tool, arguments: values }: Omit<Call, "needsApproval">): Result | undefined {
    if (tool.repeatable || this.#earlier.size === 0) return undefined;
    const result = this.#earlier.get(identityOf(tool.server, tool.name, values))?.shift();
    if (!result && this.#lastOnly) this.#earlier.clear();
    return result;
  }
}

/** What a turn does, without its comments, blank lines and call ids. */
export function actionOf(decision: Decision | undefined): string | undefined {
  if (decision?.kind === "cell") {
    const lines = decision.code.split("\n").map((line) => line.trimEnd());
    return lines.filter((line) => !/^\s*(#|$)/.test(line)).join("\n");
  }
  if (decision?.kind !== "calls") return undefined;
  return JSON.stringify(decision.calls.map((call) => [call.name, call.arguments]));
}
