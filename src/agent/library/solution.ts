import { BatonError } from "../../api/errors.ts";
import type { Example } from "../../api/examples.ts";
import { clipMiddle, textOf } from "../../api/text.ts";
import { splitFunctionName } from "../../loader/names/function-names.ts";
import type { ToolCall } from "../../models/chat.ts";
import { literalOf } from "../../models/literals.ts";
import type { Outcome } from "../../runs/journal/keys.ts";
import type { RunView } from "../../runs/journal/run-record.ts";
import { textOfResult } from "../functions.ts";
import { cellFinishedKey, nativeCallKey, turnKey, turnOf } from "../keys.ts";
import { pythonCall } from "../reading/python.ts";

const OUTPUT_CHARACTERS = 600;
const ANSWER_CHARACTERS = 2_000;

export type Solution = Omit<Example, "name" | "session" | "run">;

/** How a completed run solved its task: the cells or native calls that did not fail. */
export function solutionOf({ record, outcome }: { record: RunView; outcome: Outcome }): Solution {
  const { job, user } = record.settings;
  if (job.kind !== "agent" || job.agent.kind !== "tools" || outcome.status !== "completed") {
    throw new BatonError("invalid_request", "run: name a tool agent's run that completed.");
  }
  const turns = record.entries.filter(({ type }) => type === "model.replied");
  const steps = turns.flatMap(({ key }) => stepsOf(record, turnOf(key)));
  return {
    agent: job.agent.name,
    input: record.input,
    cells: steps.map(({ code }) => code),
    outputs: steps.map(({ output }) => clipMiddle(output, OUTPUT_CHARACTERS)),
    answer: clipMiddle(textOf(outcome.output), ANSWER_CHARACTERS),
    user,
  };
}

function stepsOf(record: RunView, turn: number): { code: string; output: string }[] {
  const decision = record.find(turnKey(turn))?.detail;
  if (decision?.kind === "cell") {
    const end = record.find(cellFinishedKey(turn))?.event;
    return end && !end.failed ? [{ code: decision.code, output: end.output }] : [];
  }
  return (decision?.kind === "calls" ? decision.calls : []).flatMap((call, at) => {
    const result = record.find(nativeCallKey(turn, at))?.detail;
    // An example brings its tools along, so its searches and loads are of no use.
    if (!result || "error" in result || "shown" in result) return [];
    return { code: `print(${pythonOf(call)})`, output: textOfResult(result) };
  });
}

function pythonOf({ name, arguments: text }: ToolCall): string {
  const keywords = literalOf(text);
  const callee = splitFunctionName(name)?.join(".") ?? name;
  return pythonCall(callee, [], keywords instanceof Map ? keywords : new Map());
}
