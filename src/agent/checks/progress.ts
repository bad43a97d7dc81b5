import type { EscalationReason } from "../../api/agents.ts";
import { hashJson } from "../../api/hash.ts";
import { clipMiddle } from "../../api/text.ts";
import type { Key } from "../../runs/journal/keys.ts";
import type { AgentContext } from "../context.ts";
import { Stuck } from "../escalation.ts";
import { type Decision, turnKey, type Unusable } from "../keys.ts";
import { actionIn, actionOf, sleeps } from "./repeats.ts";

/**
 * How often a step may be taken again with the same outcome, and how many turns in a row may fail
 * or be unreadable. Handing over costs less than failing, so it comes sooner.
 */
const PATIENCE = {
  beforeFailing: { repeats: 2, failures: 6, unusable: 3 },
  beforeEscalating: { repeats: 1, failures: 3, unusable: 2 },
};
const QUOTED_CHARACTERS = 400;

const UNUSABLE: Record<Unusable, (endpoint: string) => string> = {
  cut: (endpoint) =>
    `cut off at the length limit. Raise max_output_tokens on the endpoint "${endpoint}", or have the model reason less.`,
  empty: (endpoint) =>
    `empty. Check that the endpoint "${endpoint}" serves a chat model, with the right chat template and no content filter in the way.`,
  looped: (endpoint) =>
    `stopped for repeating itself. Change the sampling parameters of the endpoint "${endpoint}", or use a stronger model.`,
};

/** Ends a run that is going nowhere, long before `max_turns` would. */
export class Progress {
  readonly #context: AgentContext;
  readonly #patience: typeof PATIENCE.beforeFailing;
  readonly #seen = new Map<string, number>();
  #failures = 0;
  #unusable = 0;

  constructor(context: AgentContext) {
    this.#context = context;
    this.#patience = PATIENCE[context.larger ? "beforeEscalating" : "beforeFailing"];
  }

  /** Throws `stuck` in place of a step that has changed the same things twice already. */
  permit(turn: number, decision: Decision): void {
    const { effects, reruns } = this.#context;

    if (reruns.of(turn - 1) === 0 || !this.#isLatest(turnKey(turn))) return;
    if (actionOf(decision) !== actionIn(effects.record, turn - 1)) return;
    throw this.#rerun("made the same changes twice, and was about to make them again");
  }

  /** Takes each turn that gave no answer, in order. It throws `stuck`. */
  note(turn: number, decision: Decision, outcome: { output: string; failed: boolean }): void {
    const { prompts, calls, reruns, effects } = this.#context;
    this.#noteReply(turn, decision);
    if (reruns.of(turn) > 1 && !effects.record.find(turnKey(turn + 1))) {
      throw this.#rerun("made the same changes three times");
    }
    if (!prompts.checks) return;
    const gotResult = outcome.failed && calls.of(turn).some(({ reused }) => !reused);
    this.#failures = outcome.failed && !gotResult ? this.#failures + 1 : 0;
    if (this.#failures === this.#patience.failures) {
      throw this.#stuck("errors", `${this.#failures} turns in a row failed`);
    }
    const action = actionOf(decision);
    if (action === undefined || (sleeps(action) && !outcome.failed)) return;
    const results = calls.of(turn);
    const step = hashJson([action, outcome.output, results.map(({ preview }) => preview)]);
    // A new step that got a new result is progress, after which old steps may be due again.
    if (!this.#seen.has(step) && results.some(({ reused }) => !reused)) this.#seen.clear();
    const repeats = (this.#seen.get(step) ?? -1) + 1;
    this.#seen.set(step, repeats);
    if (repeats > this.#patience.repeats)
      throw this.#stuck("repeats", `it took one step ${repeats + 1} times, with the same outcome`);
  }

  #noteReply(turn: number, decision: Decision): void {
    const { agent } = this.#context;
    const unusable = decision.kind === "again" && decision.unusable;
    this.#unusable = unusable ? this.#unusable + 1 : 0;
    if (!unusable || (this.#unusable < this.#patience.unusable && turn < agent.max_turns)) return;
    const count = this.#unusable > 1 ? `${this.#unusable} replies in a row were of no use. ` : "";
    const cause = `The model's last reply was ${UNUSABLE[unusable](agent.model)}`;
    throw new Stuck("errors", count + cause);
  }

  /** A replay must not stop at a point that its run got past, under an older Baton. */
  #isLatest(key: Key): boolean {
    return this.#context.effects.record.entries.findLast((entry) => entry.key)?.key === key;
  }

  #rerun(cause: string): Stuck {
    return new Stuck(
      "repeats",
      `The agent ${cause}, although it was warned. Check what it did, and make the task more exact or use a stronger model. If the tool is safe to repeat, have its server set readOnlyHint or idempotentHint.`,
    );
  }

  #stuck(reason: EscalationReason, cause: string): Stuck {
    const last = this.#context.effects.conversation.messages.at(-1)?.content ?? "";
    return new Stuck(
      reason,
      `The agent was getting nowhere: ${cause}. Make the task more exact, give it a tool that fits, or use a stronger model. It was last told: ${clipMiddle(last, QUOTED_CHARACTERS)}`,
    );
  }
}
