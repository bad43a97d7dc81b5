import type { HostRequest } from "../interpreter/cell.ts";
import type { Loaded, Mistake } from "../loader/loader.ts";
import { rejection } from "../runs/call.ts";
import type { Entry, Recorded } from "../runs/journal.ts";
import type { ActionKey, ActionResult, Call, CallResult } from "../runs/keys.ts";
import { needsApproval } from "./approvals.ts";
import { checkCall } from "./checks/calls.ts";
import type { AgentContext } from "./context.ts";

type Request<Action> = Extract<HostRequest, { action: Action }>;

/** Does one thing that the model asked for, from Python or as a native call, unless it is done. */
export function act(
  context: AgentContext,
  key: ActionKey,
  request: HostRequest,
): Promise<Recorded<ActionResult>> {
  const { effects } = context;
  switch (request.action) {
    case "search_tools":
      return effects.step(key, () => search(context, request.query));
    case "load_server":
      return effects.step(key, () => loadServer(context, request));
    case "load_tools":
      return effects.step(key, () => loadTools(context, request));
    case "call":
      return effects.call(key, () => prepareCall(context, key, request));
  }
}

async function search(context: AgentContext, query: string): Promise<Entry<ActionResult>> {
  const signatures = context.agent.loading === "search";
  const { text, matches } = await (await context.loader()).search(query, { signatures });
  for (const [server, found] of signatures ? Map.groupBy(matches, ({ server }) => server) : []) {
    const tools = found.map(({ tool }) => tool);
    context.effects.emit({ event: { type: "tools.loaded", server, tools } });
  }
  return {
    event: {
      type: "tools.searched",
      query,
      matches: matches.map(({ server, tool }) => ({ server, tool })),
    },
    detail: { value: matches, shown: text },
  };
}

async function loadServer(
  context: AgentContext,
  request: Request<"load_server">,
): Promise<Entry<ActionResult>> {
  const signatures = context.agent.loading !== "tools";
  const loader = await context.loader();
  const loaded = await (context.agent.loading === "search"
    ? loader.openServerForTask(request.server, request.page)
    : loader.openServer(request.server, { page: request.page, signatures }));
  if ("error" in loaded) return refused(loaded, request.server);
  const event = { type: "server.loaded" as const, server: loaded.server };
  if (!signatures) return { event, detail: resultOf(loaded) };
  context.effects.emit({ event });
  return toolsLoaded(loaded);
}

async function loadTools(
  context: AgentContext,
  request: Request<"load_tools">,
): Promise<Entry<ActionResult>> {
  const loaded = await (await context.loader()).loadTools(request.server, request.tools);
  if ("error" in loaded) return refused(loaded, request.server);
  loadOnUse(context, loaded.server);
  return toolsLoaded(loaded);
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

function loadOnUse({ effects, agent }: AgentContext, server: string, tool?: string): void {
  if (agent.loading === "eager") return;
  const { conversation } = effects;
  if (!conversation.loaded.has(server)) {
    effects.emit({ event: { type: "server.loaded", server, on_use: true } });
  }
  if (tool !== undefined && !conversation.loaded.get(server)?.has(tool)) {
    effects.emit({ event: { type: "tools.loaded", server, tools: [tool], on_use: true } });
  }
}

function toolsLoaded(loaded: Loaded): Entry<ActionResult> {
  const { server, tools } = loaded;
  return { event: { type: "tools.loaded", server, tools }, detail: resultOf(loaded) };
}

function resultOf({ server, alias, text }: Loaded): ActionResult {
  return { value: { server, alias }, shown: text };
}

function refused({ error }: Mistake, server: string, tool?: string): Entry<CallResult> {
  return rejection("invalid_call", error, { server, tool });
}
