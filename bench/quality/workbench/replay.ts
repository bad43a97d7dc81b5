import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import pLimit from "p-limit";
import type { Json, JsonObject } from "../../../src/api/json.ts";
import { textOf } from "../../../src/api/text.ts";
import type { Figure } from "../../figure.ts";
import { EXAMINER, serveTasks } from "../servers.ts";
import type { ListedServer, ListedTool } from "../suite.ts";
import { workbench } from "./suite.ts";

/** Runs overlap, so state that leaked between episodes would show as disagreement. */
const RUNS_AT_ONCE = 8;

/** A run as it was recorded for WorkBench's paper, with the verdict of WorkBench's own scorer. */
interface Run {
  task: string;
  calls: { server: string; tool: string; arguments: JsonObject | string; result: Json }[];
  error: string | null;
  correct: boolean;
}

interface Replayed {
  verdictAgrees: boolean;
  /** For each call to a tool that exists, whether its result is the recorded one. */
  resultsAgree: boolean[];
}

/** Checks our tools and scorer against WorkBench's recorded runs, sent through the MCP servers. */
export async function measureWorkbenchReplay(data: string): Promise<Figure[]> {
  const { tasks } = workbench(data, "all", "either");
  const runs = gunzipSync(readFileSync(join(data, "workbench/runs.jsonl.gz")))
    .toString()
    .trim()
    .split("\n")
    .map((line): Run => JSON.parse(line));
  const listed = tasks[0]?.servers ?? [];
  const servers = await serveTasks((id) => tasks.find((task) => task.id === id));
  const clients = new Map<ListedServer, Client>();

  async function replay(run: Run, at: number): Promise<Replayed> {
    async function call(server: ListedServer, name: string, input: JsonObject): Promise<string> {
      const _meta = { "baton/episode": `replay-${at}` };
      const reply = await clients.get(server)?.callTool({ name, arguments: input, _meta });
      const [part] = reply?.content ?? [];
      if (part?.type !== "text") throw new Error(`${server.name}/${name} gave no text.`);
      return part.text;
    }

    await call(EXAMINER, "setup", { task: run.task });
    const resultsAgree: boolean[] = [];
    for (const recorded of run.calls) {
      const server = listed.find(({ name }) => name === recorded.server);
      const tool = server?.tools.find(({ name }) => name === recorded.tool);
      if (!server || !tool) continue;
      const result = await call(server, tool.name, named(recorded.arguments, tool));
      resultsAgree.push(result === textOf(recorded.result));
    }
    const { score } = JSON.parse(await call(EXAMINER, "verify", {}));
    return { verdictAgrees: (score === 1 && !run.error) === run.correct, resultsAgree };
  }

  try {
    for (const server of [EXAMINER, ...listed]) {
      const client = new Client({ name: "replay", version: "1" });
      clients.set(server, client);
      const url = new URL(servers.urlOf(server));
      await client.connect(new StreamableHTTPClientTransport(url, { fetch: fetchWithOwnSignal }));
    }
    return figures(runs, await pLimit(RUNS_AT_ONCE).map(runs, replay));
  } finally {
    await Promise.all([...clients.values()].map((client) => client.close()));
    await servers.close();
  }
}

/** Each fetch leaves a listener on its signal until it is collected, and Node warns at 1,500. */
function fetchWithOwnSignal(url: string | URL, init?: RequestInit): Promise<Response> {
  return fetch(url, { ...init, signal: AbortSignal.any(init?.signal ? [init.signal] : []) });
}

/** The recording agent passed a bare string as a tool's first parameter. */
function named(input: JsonObject | string, tool: ListedTool): JsonObject {
  if (typeof input !== "string") return input;
  const [first = ""] = Object.keys(tool.inputSchema.properties ?? {});
  return { [first]: input };
}

function figures(runs: Run[], replayed: Replayed[]): Figure[] {
  const results = replayed.flatMap(({ resultsAgree }) => resultsAgree);
  const verdicts = replayed.map(({ verdictAgrees }) => verdictAgrees);
  return [
    {
      figure: "WorkBench's recorded runs: verdicts that agree",
      value: share(verdicts),
      target: "At least 99%",
    },
    {
      // A run that ended in an error is wrong whatever our scorer says, so it agrees for free.
      figure: "The same, among runs that did not end in an error",
      value: share(verdicts.filter((_, at) => !runs[at]?.error)),
    },
    { figure: "Calls whose result is the recorded one", value: share(results) },
    {
      figure: "Calls not sent, since the model made the tool up",
      value: runs.flatMap(({ calls }) => calls).length - results.length,
    },
  ];
}

function share(outcomes: boolean[]): string {
  const count = outcomes.filter(Boolean).length;
  return `${count} of ${outcomes.length} (${((100 * count) / outcomes.length).toFixed(2)}%)`;
}
