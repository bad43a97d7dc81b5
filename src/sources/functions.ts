import * as z from "zod";
import { holdsNumeral, isWide, type JsonObject } from "../api/exact-json.ts";
import { secretsIn } from "../api/redaction.ts";
import { ServerFields, type ToolDefinition } from "../api/servers.ts";
import type { Connection, ToolSource, ToolSources } from "../api/tool-source.ts";
import { Fault } from "../http/fault.ts";
import { guardedCall } from "./calls.ts";
import type { Functions, FunctionTool, ToolContext } from "./function-tools.ts";

/** The Worker's own functions, with the bindings that they are given. */
export interface DeployedFunctions extends Functions {
  env: Cloudflare.Env;
}

type Caller = () => Promise<Pick<ToolContext, "tenant" | "session">>;

/**
 * Adds the source of the one server that `createBaton` makes. It is not in the registry, so no
 * request can make another. Without a `caller`, its tools can only be listed.
 */
export function withFunctions(
  sources: ToolSources,
  functions: DeployedFunctions | undefined,
  caller: Caller = () => Promise.reject(),
): ToolSources {
  const own = functions && functionSource(functions, caller);
  return { ...sources, ofKind: (kind) => (own && kind === own.kind ? own : sources.ofKind(kind)) };
}

function functionSource(
  { tools, description, env }: DeployedFunctions,
  caller: Caller,
): ToolSource {
  return {
    kind: "functions",
    config: ServerFields,
    secrets: () => ({}),
    list: async () => ({
      tools: [...tools.values()].map((tool) => tool.definition),
      description,
      skipped: [],
      warnings: [],
      protocol: {},
    }),
    connect(server, { onToolsChanged }): Connection {
      const secrets = secretsIn(env);
      return {
        call: (listed, args, { signal, meta = {}, user }) =>
          guardedCall(server, { signal, secrets }, async (signal) => {
            const tool = tools.get(listed.name);
            if (!tool || isRiskier(tool.definition, listed)) {
              onToolsChanged?.();
              throw new Fault("unavailable", `a deploy has changed or removed ${listed.name}`);
            }
            const values = await validated(tool, args);
            const names = await caller().catch(() => {
              throw new Fault("unavailable", "its tenant could not be reached");
            });
            signal.throwIfAborted();
            const ids = { callId: `${meta["baton/call"]}`, episode: `${meta["baton/episode"]}` };
            return tool.run(values, { env, ...names, ...ids, user, signal });
          }),
      };
    },
  };
}

/** Approval and recovery went by the hints as they were listed, which may be a deploy behind. */
function isRiskier(now: ToolDefinition, listed: ToolDefinition): boolean {
  return Boolean(
    (listed.readOnly && !now.readOnly) ||
      (listed.repeatable && !now.repeatable) ||
      (now.destructive && !listed.destructive),
  );
}

/** Baton has checked the JSON Schema. This adds refinements, defaults and transforms. */
async function validated({ input }: FunctionTool, args: JsonObject): Promise<unknown> {
  if (holdsNumeral(args, isWide)) {
    throw new Error("The call was not made: a number has more digits than this tool can read.");
  }
  // A copy with plain numbers, which the function may change.
  const result = await input["~standard"].validate(JSON.parse(JSON.stringify(args)));
  if (!result.issues) return result.value;
  throw new Error(`The call was not made: its arguments do not fit.\n${z.prettifyError(result)}`);
}
