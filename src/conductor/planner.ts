import { BatonError, errorBodyOf, isBatonError } from "../api/errors.ts";
import type { Json } from "../api/json.ts";
import { paragraphs, textOf } from "../api/text.ts";
import type { Step, TextMessage } from "../api/workflow-events.ts";
import type { Message, Reply } from "../models/chat.ts";
import { estimateTokens } from "../models/tokens.ts";
import type { AskOptions } from "../runs/effects/ask.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import { attachmentList } from "./attachments.ts";
import { situationText } from "./briefing.ts";
import type { ConductorContext } from "./context.ts";
import { isEndpointFault } from "./faults.ts";
import { type Clip, fitted, roomOf } from "./fit.ts";
import { choiceGrammar, planGrammar } from "./grammar.ts";
import { type Proposal, roundKeys } from "./keys.ts";
import { type PlanRules, readChoice, readPlan } from "./plan.ts";

const MAX_REPAIRS = 2;

/** One run's conversation with its policy, which only ever grows. */
export class Planner {
  readonly #context: ConductorContext;
  readonly #messages: Message[] = [];

  constructor(context: ConductorContext) {
    this.#context = context;
  }

  plan(): Promise<Step[]> {
    const { agent, effects, pool, prompts, history } = this.#context;
    const system = agent.workflow === "router" ? prompts.router : prompts.planner;
    return this.#round(1, async (room) => {
      const earlier = await history.earlier(room);
      const calls = await history.callsOfEarlierRuns(room);
      return (clip) => {
        const question = {
          earlier: earlier(clip),
          text: paragraphs(clip(effects.input), attachmentList(this.#context), calls),
        };
        const listed = pool.map((one) => ({ ...one, description: clip(one.description ?? "") }));
        return [
          {
            role: "system",
            content: paragraphs(system(agent, listed), situationText(this.#context)),
          },
          { role: "user", content: prompts.question(question) },
        ];
      };
    });
  }

  /** The steps of another round, or none if the answer stands. */
  review(round: number, answer: Json): Promise<Step[]> {
    const { prompts, history } = this.#context;
    return this.#round(round, async (room) => {
      const calls = await history.callsBefore(round, room);
      return (clip) => [
        { role: "user", content: prompts.review(paragraphs(clip(textOf(answer)), calls)) },
      ];
    });
  }

  async #round(
    round: number,
    opening: (room: number) => Promise<(clip: Clip) => TextMessage[]>,
  ): Promise<Step[]> {
    const { agent, effects, external, prompts } = this.#context;
    const keys = roundKeys(round);
    const started = await effects.step(keys.started, async () => {
      const room =
        roomOf(endpointOf(effects.settings, agent.model)) - estimateTokens(this.#messages);
      // Nothing is ever taken out, so later rounds and repairs need their part of the room.
      const share = round === agent.max_rounds ? 0.75 : 0.5;
      const messages = fitted(await opening(room), room, share);
      return { event: { type: "round.started", round, messages } };
    });
    this.#messages.push(...started.event.messages);

    for (let repairs = 0; ; repairs++) {
      const proposal = await this.#propose(round, repairs);
      if (proposal.message) this.#messages.push(proposal.message);
      if ("steps" in proposal) return proposal.steps;

      const { error } = proposal;
      const repairable = error.code === "invalid_plan" && !external && repairs < MAX_REPAIRS;
      const repair: TextMessage = { role: "user", content: prompts.repair(error.message) };
      const rejected = await effects.step(keys.rejected(repairs), () => ({
        event: { type: "workflow.rejected", round, error, messages: repairable ? [repair] : [] },
      }));
      const { messages } = rejected.event;
      this.#messages.push(...messages);
      if (messages.length > 0) continue;
      // A review that comes to nothing is no reason to lose the answer.
      if (round > 1 && !external) return [];
      const tries = repairs > 0 ? ` in ${repairs + 1} tries` : "";
      throw new BatonError(
        "invalid_plan",
        `The policy wrote no valid plan${tries}. ${error.message}`,
      );
    }
  }

  async #propose(round: number, repairs: number): Promise<Proposal> {
    const { agent, effects, external, pool, prompts } = this.#context;
    const keys = roundKeys(round);
    const key = keys.proposal(repairs);
    // A request that failed has only its rejection to show for it, and is not sent again.
    const failed = !effects.record.find(key) && effects.record.find(keys.rejected(repairs));
    if (failed) return { error: failed.event.error };

    const rules: PlanRules = { workers: pool.length, maxSteps: agent.max_steps, review: round > 1 };
    const errors = prompts.planErrors;
    const routes = agent.workflow === "router";
    const read = (text: string) =>
      routes ? readChoice(text, pool.length, errors) : readPlan(text, rules, errors);
    const asking: AskOptions<Proposal> = {
      model: external ? "caller" : { endpoint: agent.model },
      place: { round },
      earlier: repairs,
      request: () => ({
        messages: [...this.#messages],
        grammar: routes ? choiceGrammar(pool.length) : planGrammar(rules),
      }),
      interpret: (reply) => ({ decision: proposalOf(reply, read, errors.cut) }),
    };
    try {
      return (await effects.ask(key, asking)).detail;
    } catch (error) {
      if (round === 1 || !isEndpointFault(error)) throw error;
      return { error: errorBodyOf(error) };
    }
  }
}

function proposalOf(reply: Reply, read: (text: string) => Step[], cut: string): Proposal {
  const { tool_calls: _, ...message } = reply.message;
  // Whatever lists a cut reply holds may be a draft.
  if (reply.finish === "length") return { message, error: { code: "invalid_plan", message: cut } };
  try {
    return { message, steps: read(reply.text) };
  } catch (error) {
    if (!isBatonError(error, "invalid_plan")) throw error;
    return { message, error: errorBodyOf(error) };
  }
}
