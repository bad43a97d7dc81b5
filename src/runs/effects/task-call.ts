import type { ToolCall } from "../../api/servers.ts";
import {
  type CallResult,
  type TaskCallPurpose,
  taskCallKey,
  taskIntentKey,
} from "../journal/keys.ts";
import { afterIntent, deliver, errorOf } from "./call.ts";
import type { EffectScope } from "./effect-scope.ts";

/**
 * Makes a call that the task names and the agent has no part in. It needs no approval, and has
 * events of its own, without its arguments or result, so that nothing takes it for the agent's.
 */
export async function taskCall(
  scope: EffectScope,
  purpose: TaskCallPurpose,
  { server, tool: name, arguments: values = {} }: ToolCall,
): Promise<CallResult> {
  const { attempt, servers, services } = scope;
  const key = taskCallKey(purpose);
  const names = { server, tool: name };
  const send = async () => {
    // A server may leave these tools out of its list, to keep them from the agent.
    const [listed] = await servers.tools(server, [name]);
    // The operator lends its credentials for the tools that a tenant can see, and no others.
    if (!listed && (await services.tenant.serverAccess(server))?.shared) return UNLISTED;
    const tool = listed ?? { server, name, description: "", inputSchema: {}, repeatable: false };
    const entry = () => ({ event: { type: `${purpose}.called` as const, ...names } });
    return afterIntent(scope, tool, taskIntentKey(purpose), entry, () =>
      deliver(scope, key, tool, values, { elicit: async () => ({ action: "cancel" }) }),
    );
  };
  const { detail } = await attempt.step(key, async () => {
    const outcome = await send();
    const event = { type: `${purpose}.returned` as const, ...names };
    if (outcome.kind === "value") return { event, detail: { value: outcome.value } };
    const error = errorOf(outcome.kind === "input_required" ? ASKED : outcome);
    return { event: { ...event, error }, detail: { error: error.message } };
  });
  return detail;
}

const ASKED = {
  kind: "error",
  message: "It asked a question, which nobody is there to answer. Make it ask none.",
} as const;

const UNLISTED = {
  kind: "error",
  message:
    "Its server is shared and does not list it. Name a listed tool, or a server of your own.",
} as const;
