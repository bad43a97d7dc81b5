import type { Json } from "../../api/json.ts";
import type { ChatRequest } from "../../models/chat.ts";
import { outputGrammar } from "../../runs/output/grammar.ts";
import {
  invalidOutput,
  MAX_OUTPUT_REPAIRS,
  outputSchemaOf,
  readOutput,
} from "../../runs/output/typed-output.ts";
import { type AgentContext, policyEndpoint, withTurnsLeft } from "../context.ts";
import { Stuck } from "../escalation.ts";
import { ESCALATION_KEY, misfitKey, turnKey } from "../keys.ts";
import { accept } from "./answers.ts";

/** The run's output, if the answer ends the run. If not, the model has been told why. */
export async function outputOf(
  context: AgentContext,
  turn: number,
  answer: Json,
): Promise<{ value: Json } | undefined> {
  const { effects, prompts, agent } = context;
  const { record } = effects;
  if (record.find(misfitKey(turn)) || !(await accept(context, turn, answer))) return undefined;
  const schema = outputSchemaOf(effects.settings);
  if (!schema) return { value: answer };
  const computed = record.get(turnKey(turn)).detail.kind === "cell";
  const reading = readOutput(prompts.output, schema, answer, computed);
  if ("value" in reading) return reading;

  // A model that takes over has tries of its own.
  let tries = 1;
  for (let past = record.find(ESCALATION_KEY)?.event.turn ?? 1; past < turn; past++) {
    if (record.find(misfitKey(past))) tries++;
  }
  if (tries > MAX_OUTPUT_REPAIRS || turn === agent.max_turns) {
    throw new Stuck("doubtful_answer", invalidOutput(tries, reading.fault), "invalid_output");
  }
  const objection = prompts.output.misfit(reading.fault, schema);
  await effects.step(misfitKey(turn), () => ({
    event: { type: "prompt.extended", turn: turn + 1, objection },
    // What Python computed is best put right in Python, so that no value is copied by hand.
    detail: { answersNext: !computed || tries > 1 },
    conversation: { add: [{ role: "user", content: withTurnsLeft(context, turn, objection) }] },
  }));
  return undefined;
}

/** Only the turn after a misfit is known to be an answer. Any other must be free to call tools. */
export function constraintOn(context: AgentContext, turn: number): Partial<ChatRequest> {
  const { record, settings } = context.effects;
  const schema = record.find(misfitKey(turn - 1))?.detail.answersNext && outputSchemaOf(settings);
  if (!schema || !policyEndpoint(context).constrained_decoding) return {};
  return { grammar: outputGrammar(schema), functions: undefined };
}
