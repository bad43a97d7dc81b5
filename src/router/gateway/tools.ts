import { createHash } from "node:crypto";
import { McpServer, type ServerContext } from "@modelcontextprotocol/server";
import * as z from "zod";
import { GATEWAY_AGENT } from "../../api/agents.ts";
import { isBatonError } from "../../api/errors.ts";
import { LIMITS } from "../../api/limits.ts";
import { logFault } from "../../api/log.ts";
import { Name } from "../../api/names.ts";
import { count } from "../../api/text.ts";
import { Loader, type Mistake } from "../../loader/loader.ts";
import { leading, oneLine } from "../../loader/text/quoting.ts";
import { allAgents } from "../agent-list.ts";
import { type AppContext, callersTenant } from "../context.ts";
import { GatewayCall, type Outcome, said } from "./call.ts";
import { newWorkspace, readSessionId, Ticket, Workspace } from "./client.ts";

/** Some clients cut a tool's description at 2,000 characters. */
const INDEX_BYTES = 1600;
const READS = { readOnlyHint: true, openWorldHint: false };

const INSTRUCTIONS =
  "Baton reaches many servers' tools through Python. Find a tool with search_tools, read its signature with load_tools, and call it in run_python. Or hand a whole task to an agent with ask_agent.";

const PYTHON = `Runs Python that calls the servers' tools, and returns what it prints and its last value, up to ${LIMITS.cellOutputCharacters} characters. Each server is an object, and each tool a method with keyword arguments:

day = weather.get_forecast(city="Oslo")
days = await asyncio.gather(*[weather.get_forecast(city=c) for c in cities])

A tool returns parsed JSON or text, and raises ToolError if it fails. Variables last between calls, so keep large results in them and print only a part. Files and the network are reached only through tools.`;

const workspace = Workspace.optional().describe("Only if an earlier result named one.");

/** The gateway's tools, for one request. Only a `listing` needs the indexes that they show. */
export async function gatewayServer(context: AppContext, legacy: boolean, listing: boolean) {
  const server = new McpServer(
    { name: "baton", version: "1" },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: false } } },
  );
  const [servers, agents] = listing
    ? await Promise.all([serverIndex(context), agentIndex(context)])
    : ["", ""];
  addLoadingTools(server, context, servers);
  addRunningTools(server, context, agents, legacy);
  return server;
}

function addLoadingTools(server: McpServer, context: AppContext, index: string): void {
  const show = (read: (loader: Loader) => Promise<{ text: string } | Mistake>) =>
    guarded(context, async () => {
      const shown = await read(await loaderOf(context));
      return "error" in shown ? said(shown.error, true) : said(shown.text);
    });
  const name = z.string().max(512);
  server.registerTool(
    "search_tools",
    {
      description: `Finds tools by a few words, on any of these servers:\n${index}`,
      inputSchema: z.object({ query: z.string().max(4000) }),
      annotations: READS,
    },
    ({ query }) => show((loader) => loader.search(query)),
  );
  server.registerTool(
    "load_server",
    {
      description: "Shows the names of a server's tools, and the server's name in Python.",
      inputSchema: z.object({ server: name, page: z.int().min(1).optional() }),
      annotations: READS,
    },
    ({ server, page }) => show((loader) => loader.openServer(server, { page })),
  );
  server.registerTool(
    "load_tools",
    {
      description: "Shows how to call some of a server's tools in run_python.",
      inputSchema: z.object({ server: name, tools: z.array(name).min(1).max(100) }),
      annotations: READS,
    },
    ({ server, tools }) => show((loader) => loader.loadTools(server, tools)),
  );
}

function addRunningTools(server: McpServer, context: AppContext, index: string, legacy: boolean) {
  const run = (request: ServerContext, work: (call: GatewayCall) => Promise<Outcome>) =>
    guarded(context, () =>
      work(new GatewayCall(context, request, legacy ? server.server.transport : undefined)),
    );
  const sessionOf = (given?: string) =>
    given ?? readSessionId(context)?.workspace ?? newWorkspace();
  server.registerTool(
    "run_python",
    { description: PYTHON, inputSchema: z.object({ code: z.string(), workspace }) },
    ({ code, workspace }, request) =>
      run(request, (call) => call.start(sessionOf(workspace), GATEWAY_AGENT, code)),
  );
  server.registerTool(
    "ask_agent",
    {
      description: `Gives a task to an agent, and returns its answer. An agent remembers what you asked it before. The agents:\n${index}`,
      inputSchema: z.object({ agent: Name, input: z.string().min(1), workspace }),
    },
    ({ agent, input, workspace }, request) => {
      // Each agent has a conversation of its own.
      const suffix = createHash("sha256").update(agent).digest("hex").slice(0, 12);
      return run(request, (call) => call.start(`${sessionOf(workspace)}-${suffix}`, agent, input));
    },
  );
  server.registerTool(
    "get_result",
    {
      description: "Waits for a run_python or ask_agent that gave a ticket in place of its result.",
      inputSchema: z.object({ ticket: Ticket }),
      annotations: { idempotentHint: true, destructiveHint: false },
    },
    ({ ticket }, request) => run(request, (call) => call.collect(ticket)),
  );
}

async function loaderOf(context: AppContext): Promise<Loader> {
  const catalog = callersTenant(context);
  // This brings the shared servers up to date.
  await catalog.catalogVersion();
  return new Loader(catalog, null);
}

async function serverIndex(context: AppContext): Promise<string> {
  return (await (await loaderOf(context)).index("", { bytes: INDEX_BYTES })).text;
}

async function agentIndex(context: AppContext): Promise<string> {
  const lines = (await allAgents(context)).map(({ name, description }) =>
    description ? `- ${name}: ${oneLine(description, 140)}` : `- ${name}`,
  );
  const shown = leading(lines, INDEX_BYTES, (line) => line);
  const hidden = lines.length - shown.length;
  if (hidden > 0) shown.push(`${count(hidden, "more agent")} not shown.`);
  return shown.join("\n") || "There are none.";
}

/** The SDK would show the model any error's message, and only Baton's own are fit for that. */
async function guarded(context: AppContext, work: () => Promise<Outcome>): Promise<Outcome> {
  try {
    return await work();
  } catch (error) {
    if (isBatonError(error)) return said(`${error.code}: ${error.message}`, true);
    const { requestId } = context.var;
    logFault("gateway", error, { request_id: requestId });
    return said(`Baton failed, and the call may have taken effect. Its id is ${requestId}.`, true);
  }
}
