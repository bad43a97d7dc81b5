import { hashJson } from "../../api/hash.ts";
import type { StoredExample } from "../../loader/library/library.ts";
import type { Message, ToolCall } from "../../models/chat.ts";
import type { Literal } from "../../models/literals.ts";
import type { AgentContext } from "../context.ts";
import { block } from "../examples-1.ts";
import { nativeOf } from "../reading/callees.ts";
import { plainCalls, type WrittenCall } from "../reading/markup.ts";

/** An example as turns that the model seems to have taken. Null if its way of calling cannot. */
export async function turnsOf(
  context: AgentContext,
  example: StoredExample,
): Promise<Message[] | null> {
  const { agent, mode, prompts } = context;
  const { input, cells, outputs = [], answer = prompts.library.unknownAnswer } = example;
  const turns: Message[] = [{ role: "user", content: input }];
  for (const [at, code] of cells.entries()) {
    const output = outputs[at] ?? prompts.library.unknownOutput;
    if (mode.calling === "code") {
      const content = prompts.observation(agent, output, input);
      turns.push({ role: "assistant", content: block(code) }, { role: "user", content });
      continue;
    }
    const calls = await nativeCalls(context, example, at);
    if (!calls) return null;
    const lines = output.trimEnd().split("\n");
    turns.push({ role: "assistant", content: "", tool_calls: calls });
    for (const [index, { id }] of calls.entries()) {
      const own = lines.length === calls.length ? lines[index] : index === 0 && output;
      turns.push({ role: "tool", tool_call_id: id, content: own || prompts.library.unknownOutput });
    }
  }
  return [...turns, { role: "assistant", content: answer }];
}

/** The calls of a cell that does nothing else, each on a line of its own, printed or not. */
export function callsIn(cell: string): WrittenCall[] | null {
  const lines = cell.split(/\r?\n/).filter((line) => !/^\s*(#|$)/.test(line));
  const bare = lines.map((line) => line.trim().replace(/^print\((.*)\)$/, "$1"));
  return plainCalls(bare.map((line) => line.replace(/^await /, "")).join("\n"));
}

async function nativeCalls(
  { library, loader, prompts }: AgentContext,
  { name, cells, tools }: StoredExample,
  cell: number,
): Promise<ToolCall[] | null> {
  const calls: ToolCall[] = [];
  for (const written of callsIn(cells[cell] ?? "") ?? []) {
    const callee =
      (await library.identify(written.name)) ??
      (await (await loader()).identify(written.name, async () => tools));
    if (!callee || callee === "server") return null;
    const keywords = written.keywords as Map<string, Literal>;
    const call = nativeOf({ ...written, callee, keywords }, prompts.replies);
    if ("error" in call) return null;
    calls.push({ id: hashJson([name, cell, calls.length], 9), ...call });
  }
  return calls.length > 0 ? calls : null;
}
