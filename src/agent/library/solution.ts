import { BatonError } from "../../api/errors.ts";
import type { Example } from "../../api/examples.ts";
import { clipMiddle, textOf } from "../../api/text.ts";
import { splitFunctionName } from "../../loader/names/function-names.ts";
import type { ToolCall } from "../../models/chat.ts";
import { literalOf } from "../../models/literals.ts";
import { isInside, type Outcome } from "../../runs/journal/keys.ts";
import type { RunView } from "../../runs/journal/run-record.ts";
import { changeAt } from "../../runs/views/changes.ts";
import { CallLog, identityOf, mayWrite } from "../checks/call-log.ts";
import { identityOfResult } from "../checks/repeats.ts";
import { textOfResult } from "../functions.ts";
import {
  cellFinishedKey,
  cellKey,
  ESCALATION_KEY,
  nativeCallKey,
  turnKey,
  turnOf,
} from "../keys.ts";
import { pythonCall } from "../reading/python.ts";

const OUTPUT_CHARACTERS = 600;
const ANSWER_CHARACTERS = 2_000;
const ESCALATING_LINE = /^(?:print\()?(?:await )?escalate\(.*\)[ \t]*$\n?/gm;
const DEFINES = /^(?:[\w, ]+=(?!=)|(?:def|class|import|from|for) )/m;

/** A cell, or a native call as one. Its tool calls are inside `key`. */
interface Step {
  key: string;
  code: string;
  output: string;
}

export type Solution = Omit<Example, "name" | "session" | "run">;

/** How a completed run solved its task: the cells or native calls that did not fail. */
export function solutionOf({ record, outcome }: { record: RunView; outcome: Outcome }): Solution {
  const { job, user } = record.settings;
  if (job.kind !== "agent" || job.agent.kind !== "tools" || outcome.status !== "completed") {
    throw new BatonError("invalid_request", "run: name a tool agent's run that completed.");
  }
  const turns = record.entries.filter(({ type }) => type === "model.replied");
  const last = turnOf(turns.at(-1)?.key ?? null);
  const log = new CallLog(record);
  const all = [...new Set(turns.map(({ key }) => turnOf(key)))].flatMap((turn) =>
    stepsOf(record, turn, turn === last),
  );
  const steps = withoutDeadEnds(record, log, all);
  checkWhole(record, log, steps);
  return {
    agent: job.agent.name,
    input: record.input,
    cells: steps.map(({ code }) => code),
    outputs: steps.map(({ output }) => clipMiddle(output, OUTPUT_CHARACTERS)),
    answer: clipMiddle(textOf(outcome.output), ANSWER_CHARACTERS),
    user,
  };
}

/** Of a model that got stuck, only what the larger one may have built on is worth showing. */
function withoutDeadEnds(record: RunView, log: CallLog, steps: Step[]): Step[] {
  const handOver = record.find(ESCALATION_KEY)?.event.turn ?? 0;
  const seen = new Set<string>();
  return steps.flatMap((step) => {
    const turn = turnOf(step.key);
    if (turn >= handOver) return step;
    const code = step.code.replace(ESCALATING_LINE, "").trimEnd();
    const isNew = seen.size < seen.add(JSON.stringify([code, step.output])).size;
    const adds = DEFINES.test(code) || log.of(turn).some((call) => !call.reused && !call.suspect);
    return code && isNew && adds && !/\bescalate\(/.test(code) ? { ...step, code } : [];
  });
}

/** An example that leaves out a change would teach a model to report what it has not done. */
function checkWhole(record: RunView, log: CallLog, steps: Step[]): void {
  const turns = [...new Set(steps.map(({ key }) => turnOf(key)))];
  const lastAsked = new Map(
    turns.flatMap((turn) => log.of(turn).map((call) => [identityOfResult(call), turn] as const)),
  );
  for (const entry of record.entries) {
    const { key } = entry;
    const turn = turnOf(key);
    if (entry.type !== "tool.called" || !key || !turn) continue;
    const { tool, arguments: values } = entry.detail;
    if (!mayWrite(tool) || !changeAt(record, entry)) continue;
    const isShown =
      steps.some((step) => isInside(key, step.key)) ||
      (lastAsked.get(identityOf(tool.server, tool.name, values)) ?? 0) > turn ||
      log.skills.calls.some(
        (call) => call.repeated && call.turn > turn && turns.includes(call.turn),
      );
    if (isShown) continue;
    throw new BatonError(
      "invalid_request",
      `run: turn ${turn} called ${tool.server}/${tool.name} but went wrong, so the other steps would show only part of the job. Copy another run, or write the example.`,
    );
  }
}

function stepsOf(record: RunView, turn: number, isLast: boolean): Step[] {
  const decision = record.find(turnKey(turn))?.detail;
  if (decision?.kind === "cell") {
    const end = record.find(cellFinishedKey(turn));
    // An answer that did not end the run was sent back.
    if (!end || end.event.failed || (end.detail.answer && !isLast)) return [];
    return [{ key: cellKey(turn), code: decision.code, output: end.event.output }];
  }
  return (decision?.kind === "calls" ? decision.calls : []).flatMap((call, at) => {
    const key = nativeCallKey(turn, at);
    const result = record.find(key)?.detail;
    // An example brings its tools along, so its searches and loads are of no use.
    if (!result || "error" in result || "shown" in result) return [];
    return { key, code: `print(${pythonOf(call)})`, output: textOfResult(result) };
  });
}

function pythonOf({ name, arguments: text }: ToolCall): string {
  const keywords = literalOf(text);
  const callee = splitFunctionName(name)?.join(".") ?? name;
  return pythonCall(callee, [], keywords instanceof Map ? keywords : new Map());
}
