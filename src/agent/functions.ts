import { parseExact } from "../api/exact-json.ts";
import { JsonObject, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import type { HostRequest } from "../interpreter/cell.ts";
import type { Mistake } from "../loader/loader.ts";
import type { FunctionDefinition, Message, ToolCall } from "../models/chat.ts";
import { rejection } from "../runs/effects/call.ts";
import { imageParts } from "../runs/files/images.ts";
import type { ActionKey, ActionResult } from "../runs/journal/keys.ts";
import { act } from "./actions.ts";
import { BUILT_INS, findBuiltIn } from "./built-ins/registry.ts";
import { noteOnEmptyResults } from "./checks/calls.ts";
import { notesOnResults } from "./checks/results.ts";
import { type AgentContext, policyEndpoint, withTurnsLeft } from "./context.ts";
import { withFileArguments } from "./files/native.ts";
import { nativeCallKey, nativeResultsKey } from "./keys.ts";
import { runNativeSkill } from "./library/native-skills.ts";
import { definitionOf } from "./library/skill-cards.ts";
import { loadedTools } from "./loaded-tools.ts";

// The baseline without Python: every action is a native tool call, and every result a message.

export async function offeredFunctions(
  context: AgentContext,
): Promise<FunctionDefinition[] | undefined> {
  if (context.mode.calling === "code") return undefined;
  const tools = await (await context.loader()).functions(await loadedTools(context));
  const builtIns = BUILT_INS.filter((builtIn) => builtIn.offered(context));
  const skills = context.library.shown.map((card) => definitionOf(context, card));
  return [...[...builtIns, ...tools].map((each) => each.definition), ...skills];
}

/** Runs a reply's calls at once, and adds their results to the conversation. */
export async function runFunctionCalls(
  context: AgentContext,
  turn: number,
  calls: ToolCall[],
): Promise<{ output: string; failed: boolean }> {
  // Here results cannot stay in variables, so together they may fill about a third of the context.
  const characters = Math.max(
    LIMITS.cellOutputCharacters,
    policyEndpoint(context).context_tokens / calls.length,
  );
  const results = await Promise.all(
    calls.map(async (call, index) => {
      const result = await runFunctionCall(context, nativeCallKey(turn, index), call);
      const text = clipMiddle(textOfResult(result), Math.floor(characters));
      const files = "files" in result ? result.files : undefined;
      return { id: call.id, text, files, failed: "error" in result };
    }),
  );
  await context.effects.step(nativeResultsKey(turn), async () => {
    const notes = [
      ...notesOnResults(context, turn, false),
      await noteOnEmptyResults(context, turn),
    ];
    const add = results.map(({ id, text, files }, index): Message => {
      const last = index === calls.length - 1;
      const content = last
        ? withTurnsLeft(context, turn, [text, ...notes.filter(Boolean)].join("\n"))
        : text;
      return { role: "tool", tool_call_id: id, content, ...imageParts(files) };
    });
    return { event: { type: "prompt.extended", turn: turn + 1 }, conversation: { add } };
  });
  const output = results.map(({ text }) => text).join("\n");
  return { output, failed: results.every(({ failed }) => failed) };
}

export function textOfResult(result: ActionResult): string {
  if ("error" in result) return `Error: ${result.error}`;
  if ("shown" in result) return result.shown;
  return [result.value, ...(result.content ?? [])].map(textOf).join("\n");
}

async function runFunctionCall(
  context: AgentContext,
  key: ActionKey,
  call: ToolCall,
): Promise<ActionResult> {
  const { effects } = context;
  const { detail } = await effects.compositeStep(key, async () => {
    const request = await effects.work(() => requestOf(context, call));
    if ("skill" in request) return runNativeSkill(context, key, request.skill, request.keywords);
    // A call that was begun goes on as it was decided then, whatever the catalog says now.
    return "error" in request
      ? effects.call(key, async () => rejection("invalid_call", request.error))
      : act(context, key, request);
  });
  return detail;
}

async function requestOf(
  context: AgentContext,
  { name, arguments: text }: ToolCall,
): Promise<
  | Extract<HostRequest, { action: "call" | "built_in" }>
  | { skill: string; keywords: JsonObject }
  | Mistake
> {
  const parsed = nestsDeeperThan(text, LIMITS.jsonDepth) ? null : parseExact(text || "{}");
  const keywords = JsonObject.safeParse(parsed).data;
  if (!keywords) return { error: `The arguments of ${name} must be one JSON object.` };
  if (findBuiltIn(context, name)) return { action: "built_in", name, positional: [], keywords };
  if (await context.library.skill(name)) return { skill: name, keywords };
  const tool = await (await context.loader()).resolveFunction(name);
  if ("error" in tool) return tool;
  const filled = await withFileArguments(context, keywords);
  return "error" in filled ? filled : { action: "call", ...tool, positional: [], ...filled };
}
