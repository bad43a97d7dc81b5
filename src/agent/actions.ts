import type { HostRequest, SkillRequest } from "../interpreter/cell.ts";
import { rejection } from "../runs/effects/call.ts";
import type { Entry, Recorded } from "../runs/journal/journal.ts";
import type { ActionKey, ActionResult, Call, CallResult } from "../runs/journal/keys.ts";
import { needsApproval } from "./approvals.ts";
import { loadOnUse, refused } from "./built-ins/loading.ts";
import { findBuiltIn } from "./built-ins/registry.ts";
import { checkCall } from "./checks/calls.ts";
import type { AgentContext } from "./context.ts";
import { answerSkill } from "./library/skill-calls.ts";

type Request<Action> = Extract<HostRequest, { action: Action }>;

/** Does one thing that the model asked for, from Python or as a native call, unless it is done. */
export function act(
  context: AgentContext,
  key: ActionKey,
  request: HostRequest,
): Promise<Recorded<ActionResult>> {
  const { effects, prompts } = context;
  if (request.action === "call") {
    return effects.call(key, () => prepareCall(context, key, request), prompts.calls);
  }
  if (request.action === "skill_began" || request.action === "skill_ended") {
    return effects.step(key, () => answerSkill(context, key, request));
  }
  const { name, positional, keywords } = asBuiltIn(request);
  const builtIn = findBuiltIn(context, name);
  const call = async () =>
    builtIn?.call(context, positional, keywords, key) ??
    rejection("invalid_call", prompts.calls.noFunction(name));
  return builtIn?.waits ? effects.compositeStep(key, call) : effects.step(key, call);
}

function asBuiltIn(
  request: Exclude<HostRequest, { action: "call" } | SkillRequest>,
): Request<"built_in"> {
  if (request.action === "built_in") return request;
  const { action: name, ...keywords } = request;
  return { action: "built_in", name, positional: [], keywords };
}

async function prepareCall(
  context: AgentContext,
  key: ActionKey,
  request: Request<"call">,
): Promise<Call | Entry<CallResult>> {
  const prepared = await (await context.loader()).prepareCall(request);
  if ("error" in prepared) return refused(prepared, request.server, request.tool);
  const { server, name } = prepared.tool;
  loadOnUse(context, server, name);
  const stopped = await checkCall(context, key, prepared);
  if (stopped) return stopped;
  return { ...prepared, needsApproval: await needsApproval(context, prepared.tool) };
}
