import type { ToolAgent } from "../api/agents.ts";
import type { Json } from "../api/json.ts";
import { count } from "../api/text.ts";
import type { Effects } from "../runs/effects/effects.ts";
import { askedToEscalate } from "./built-ins/escalate.ts";
import { type CellOutcome, runCellTurn } from "./cell.ts";
import { outputOf } from "./checks/output.ts";
import { Progress } from "./checks/progress.ts";
import { type AgentContext, contextOf } from "./context.ts";
import { decide } from "./decide.ts";
import { afterEscalation, escalate, Stuck } from "./escalation.ts";
import { runFunctionCalls } from "./functions.ts";
import { type Decision, ESCALATION_KEY } from "./keys.ts";
import { openTask } from "./opening.ts";

/** ATLAS: the model loads what it needs, calls it, sees what came of that, and in the end answers. */
export async function runToolAgent(effects: Effects, agent: ToolAgent): Promise<Json> {
  // Training must see its own model fail.
  const larger = effects.settings.policy === "external" ? undefined : agent.escalate?.model;
  const context = contextOf(effects, agent, larger);
  await openTask(context);
  try {
    if (!effects.record.find(ESCALATION_KEY)) return await takeTurns(context, 1);
  } catch (error) {
    await escalate(context, error);
  }
  return takeTurns(...afterEscalation(context));
}

async function takeTurns(context: AgentContext, first: number): Promise<Json> {
  const { agent, larger } = context;
  const progress = new Progress(context);
  for (let turn = first; turn <= agent.max_turns; turn++) {
    const decision = await decide(context, turn);
    progress.permit(turn, decision);
    const { answer, ...outcome } = await carryOut(context, turn, decision);
    if (larger && askedToEscalate(context, turn)) throw new Stuck("requested", "It gave up.");
    const output = answer && (await outputOf(context, turn, answer.value));
    if (output) return output.value;
    progress.note(turn, decision, outcome);
  }
  const message = `The agent gave no answer in ${count(agent.max_turns, "turn")}. Raise max_turns, or split the task.`;
  throw new Stuck("max_turns", message, "max_turns");
}

async function carryOut(
  context: AgentContext,
  turn: number,
  decision: Decision,
): Promise<CellOutcome> {
  switch (decision.kind) {
    case "answer":
      return { answer: { value: decision.text }, output: "", failed: false };
    case "cell":
      return runCellTurn(context, turn, decision.code);
    case "calls":
      return { answer: null, ...(await runFunctionCalls(context, turn, decision.calls)) };
    case "again":
      return { answer: null, output: "", failed: true };
  }
}

/** For a caller that is its own model: the input is one cell, and the output is what came of it. */
export async function runLoneCell(effects: Effects, agent: ToolAgent): Promise<Json> {
  const context = contextOf(effects, agent);
  return { ...(await runCellTurn(context, 1, effects.input, { tellsModel: false })) };
}
