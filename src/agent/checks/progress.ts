import { createHash } from "node:crypto";
import { BatonError } from "../../api/errors.ts";
import { clipMiddle } from "../../api/text.ts";
import type { AgentContext } from "../context.ts";
import type { Decision } from "../decide.ts";
import { actionOf, sleeps } from "./repeats.ts";

/** How often a step may be taken again with the same outcome. The model is warned each time. */
const REPEATS = 2;
const FAILURES_IN_A_ROW = 6;
const QUOTED_CHARACTERS = 400;

/** Ends a run that is going nowhere, long before `max_turns` would. */
export class Progress {
  readonly #context: AgentContext;
  readonly #seen = new Map<string, number>();
  #failures = 0;

  constructor(context: AgentContext) {
    this.#context = context;
  }

  /** Takes each turn that gave no answer, in order. It throws `stuck`. */
  note(turn: number, decision: Decision, outcome: { output: string; failed: boolean }): void {
    const { prompts, calls } = this.#context;
    if (!prompts.checks) return;
    const gotResult = outcome.failed && calls.of(turn).some(({ reused }) => !reused);
    this.#failures = outcome.failed && !gotResult ? this.#failures + 1 : 0;
    if (this.#failures === FAILURES_IN_A_ROW) {
      throw this.#stuck(`${FAILURES_IN_A_ROW} turns in a row failed`);
    }
    const action = actionOf(decision);
    if (action === undefined || (sleeps(action) && !outcome.failed)) return;
    const results = calls.of(turn);
    const step = createHash("sha256")
      .update(JSON.stringify([action, outcome.output, results.map(({ preview }) => preview)]))
      .digest("base64");
    // A new step that got a new result is progress, after which old steps may be due again.
    if (!this.#seen.has(step) && results.some(({ reused }) => !reused)) this.#seen.clear();
    const repeats = (this.#seen.get(step) ?? -1) + 1;
    this.#seen.set(step, repeats);
    if (repeats > REPEATS)
      throw this.#stuck(`it took one step ${repeats + 1} times, with the same outcome`);
  }

  #stuck(cause: string): BatonError {
    const last = this.#context.effects.conversation.messages.at(-1)?.content ?? "";
    return new BatonError(
      "stuck",
      `The agent was getting nowhere: ${cause}. Make the task more exact, give it a tool that fits, or use a stronger model. It was last told: ${clipMiddle(last, QUOTED_CHARACTERS)}`,
    );
  }
}
