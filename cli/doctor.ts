import { randomBytes } from "node:crypto";
import { type AgentConfig, all, type Baton, type Run, type Server } from "../client/index.ts";
import { type ConnectionOptions, connect, unless } from "./connection.ts";
import { CliError, reasonOf } from "./errors.ts";
import { count, print, tell } from "./terminal.ts";

export interface DoctorOptions extends ConnectionOptions {
  /** As `server/tool`. */
  tool?: string;
}

const RUN_PATIENCE_MS = 180_000;
/** The official filesystem server's, which takes no arguments and only reads. */
const KNOWN_TO_READ = { server: "filesystem", tool: "list_allowed_directories" };

/** Checks a Baton from the outside. What it makes for that, it deletes again. */
export async function doctor(options: DoctorOptions): Promise<void> {
  if (options.tool && !/^[^/]+\/./.test(options.tool)) {
    throw new CliError("--tool takes server/tool, such as crm/list_regions");
  }
  const baton = connect(options);
  const interrupt = new AbortController();
  process.on("SIGINT", () => interrupt.abort());
  const { signal } = interrupt;
  const check = async (label: string, look: () => Promise<string>): Promise<boolean> => {
    if (signal.aborted) return false;
    try {
      print(`✓ ${label}: ${await look()}`, "green");
      return true;
    } catch (error) {
      print(`✗ ${label}: ${reasonOf(error)}`, "red");
      process.exitCode = 1;
      return false;
    }
  };

  const isUp = await check("Baton", () => baton.health().then(() => `up at ${baton.url}`));
  if (isUp && (await check("key", () => baton.keys.list().then(() => "may configure")))) {
    await check("Python", () => checkCell(baton, options.tool, signal));
    const files = await checkFiles(baton).catch((error: Error) => error);
    // A deployment may do without them.
    if (Object(files).code === "not_configured") print(`- ${reasonOf(files)}`);
    else await check("files", async () => (files instanceof Error ? Promise.reject(files) : files));
    for (const server of await Array.fromAsync(all((page) => baton.servers.list(page)))) {
      await check(`server ${server.name}`, () => checkServer(baton, server));
    }
    for (const agent of await Array.fromAsync(all((page) => baton.agents.list(page)))) {
      if (agent.kind !== "tools" || !agent.warnings) continue;
      const fault = new CliError(agent.warnings.join(" "));
      await check(`agent ${agent.name}`, () => Promise.reject(fault));
    }
    const endpoints = await Array.fromAsync(all((page) => baton.endpoints.list(page)));
    const { embeddings } = await baton.search.get();
    for (const { name } of endpoints) {
      await check(`endpoint ${name}`, () =>
        name === embeddings ? checkEmbeddings(baton) : checkEndpoint(baton, name, signal),
      );
    }
    if (endpoints.length === 0) print("- There is no endpoint yet, so no agent can run.");
  }
  if (signal.aborted) process.exitCode = 130;
}

async function checkFiles(baton: Baton): Promise<string> {
  const session = baton.session(scratchName());
  try {
    await session.files.put("doctor.txt", session.name);
    const read = await (await session.files.get("doctor.txt")).text();
    if (read !== session.name) throw new CliError("a file did not come back as it was sent");
    return "one was stored and read back";
  } finally {
    await cleanUp(`session ${session.name}`, session.delete());
  }
}

async function checkServer(baton: Baton, server: Server): Promise<string> {
  if (server.shared) return `${count(server.tool_count, "tool")} when its operator last listed it`;
  if (server.authorization === "required") {
    const { authorization_url } = await baton.servers.authorize(server.name);
    throw new CliError(`it is not authorized yet. Open ${authorization_url}`);
  }
  const { tool_count, skipped = [] } = await baton.servers.refresh(server.name);
  const leftOut = skipped.map(({ tool, reason }) => `; ${tool} is left out: ${reason}`);
  return `${count(tool_count, "tool")}${leftOut.join("")}`;
}

/** A new query, since the vectors of an old one may be cached. */
async function checkEmbeddings(baton: Baton): Promise<string> {
  await baton.searchTools(scratchName());
  const { embedded, tools, error } = await baton.search.get();
  if (error) throw new CliError(error);
  return `${embedded} of ${count(tools, "tool")} can be found by meaning`;
}

/** One step with no plan and no tools is the shortest way to a model. */
async function checkEndpoint(baton: Baton, model: string, signal: AbortSignal): Promise<string> {
  const workflow = [{ worker: 0, subtask: "Reply with that one word." }];
  const agent: AgentConfig = { kind: "conductor", model, workers: [{ model }], workflow };
  const started = Date.now();
  await tryAgent(baton, agent, signal, (name, signal) =>
    baton.session(name).run({ agent: name, input: "Say OK." }, { signal }),
  );
  return `answered in ${((Date.now() - started) / 1000).toFixed(1)} s`;
}

/** The doctor is the model here. The cell stops in mid-line for the call, which takes JSPI. */
async function checkCell(baton: Baton, named: string | undefined, signal: AbortSignal) {
  const { call, what } = await harmlessCall(baton, named);
  const reply = `\`\`\`python\nbefore = 6\n${call}\nfinal_answer(before * 7)\n\`\`\``;
  // An agent must name an endpoint, but this one is never called.
  const model = scratchName();
  await baton.endpoints.put(model, { base_url: `${baton.url}/v1`, model });
  try {
    const run = await tryAgent(baton, { kind: "tools", model }, signal, async (name, signal) => {
      const session = baton.session(name);
      const asked = await session.run(
        { agent: name, input: "Go.", policy: "external" },
        { signal },
      );
      const [wait] = asked.waiting_for;
      return wait ? session.resume(asked.id, { id: wait.id, reply }, { signal }) : asked;
    });
    if (run.output === 42) return `a cell ${what} and went on`;
    const [wait] = run.waiting_for;
    const shown = wait?.kind === "reply" ? wait.messages.at(-1)?.content : run.output;
    throw new CliError(`the cell did not finish. ${shown}`);
  } finally {
    await cleanUp(`endpoint ${model}`, baton.endpoints.delete(model));
  }
}

/** The API does not tell which tools only read, so none is called on a guess. */
async function harmlessCall(baton: Baton, named: string | undefined) {
  const known = (await baton.searchTools(KNOWN_TO_READ.tool)).find(
    ({ server, tool }) => server === KNOWN_TO_READ.server && tool === KNOWN_TO_READ.tool,
  );
  const [, server = known?.server, tool = known?.tool] = /^([^/]+)\/(.+)/.exec(named ?? "") ?? [];
  if (!server) {
    return { call: 'search_tools("doctor")', what: "searched the tools (--tool calls one)" };
  }
  const call = `load_server(${JSON.stringify(server)})[${JSON.stringify(tool)}]()`;
  return { call, what: `called ${server}/${tool}` };
}

async function tryAgent(
  baton: Baton,
  agent: AgentConfig,
  interrupt: AbortSignal,
  start: (name: string, signal: AbortSignal) => Promise<Run>,
): Promise<Run> {
  const name = scratchName();
  await baton.agents.put(name, agent);
  try {
    const run = await start(
      name,
      AbortSignal.any([interrupt, AbortSignal.timeout(RUN_PATIENCE_MS)]),
    );
    if (run.error) throw new CliError(run.error.message);
    return run;
  } finally {
    await cleanUp(`session ${name}`, baton.session(name).delete());
    await cleanUp(`agent ${name}`, baton.agents.delete(name));
  }
}

async function cleanUp(what: string, deletion: Promise<void>): Promise<void> {
  await unless("not_found", deletion).catch((error) =>
    tell(`The ${what} is left, and can be deleted: ${reasonOf(error)}`),
  );
}

function scratchName(): string {
  return `doctor-${randomBytes(6).toString("hex")}`;
}
