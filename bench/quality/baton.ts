import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { Results } from "../../cli/eval/results.ts";
import { ROOT } from "../../cli/root.ts";
import { type AgentConfig, Baton, type EndpointConfig } from "../../client/index.ts";
import { outlineOf } from "../../src/loader/library/closeness.ts";
import { partsOf } from "../../src/loader/search/search-parts.ts";
import { startBaton } from "../../test/support/baton.ts";
import { embedCatalog } from "../recall.ts";
import { EXAMINER, serveTasks } from "./servers.ts";
import type { ListedServer, Suite, SuiteTask } from "./suite.ts";
import { serveCachedEmbeddings } from "./vectors.ts";

export type AgentSettings = Partial<Extract<AgentConfig, { kind: "tools" }>>;

/** How a run ended. */
export interface Ending {
  /** Why it has no answer, if it has none. */
  error?: string;
  /** With any waits for the model. */
  seconds: number;
}

export const AGENT = "agent";

const textOf = ({ text }: { text: string }) => text;

export type Testbed = Awaited<ReturnType<typeof startTestbed>>;

/** A real Baton whose one tenant has the tools of one task at a time. */
export async function startTestbed(suite: Omit<Suite, "tasks">, endpoint: EndpointConfig) {
  const embeddings = suite.wordsOnly ? undefined : await serveCachedEmbeddings();
  const worker = await startBaton();
  const { key } = await worker.createTenant();
  const baton = new Baton({ url: worker.url, key });
  const folder = mkdtempSync(path.join(tmpdir(), "baton-quality-"));
  let current: SuiteTask | undefined;
  const tasks = new Map<string, SuiteTask>();
  const servers = await serveTasks((id) => tasks.get(id));
  const env = { ...process.env, BATON_URL: worker.url, BATON_KEY: key };

  async function add(server: ListedServer): Promise<void> {
    const { name, description } = server;
    await baton.servers.put(name, { url: servers.urlOf(server), description });
  }

  async function turnTo(task: SuiteTask): Promise<void> {
    const before = current?.servers ?? [];
    current = task;
    tasks.set(task.id, task);
    for (const server of task.servers) if (!before.includes(server)) await add(server);
    for (const { name } of before) {
      if (!task.servers.some((server) => server.name === name)) await baton.servers.delete(name);
    }
    if (embeddings) await embedCatalog(worker.url, key, embeddings.endpoint);
  }

  /** A search that gets no vectors goes by words alone, which is not what is being measured. */
  async function requireVectors(): Promise<void> {
    const { error } = await baton.search.get();
    // The error ends with the next success, so it does not tell of a search that gave up earlier.
    const cause = error ?? (embeddings?.late() ? "Vectors came too late. Run it again." : null);
    if (cause) throw new Error(`${current?.id} was not measured: ${cause}`);
  }

  /** Lets a setup open these tasks. Runs of many at once would not all get their vectors in time. */
  async function offer(more: SuiteTask[]): Promise<void> {
    for (const task of more) tasks.set(task.id, task);
    const texts = ({ input }: SuiteTask) => [outlineOf(input), ...partsOf(input).map(textOf)];
    await embeddings?.fill(more.flatMap(texts));
  }

  async function putAgent(task: SuiteTask, settings: AgentSettings): Promise<void> {
    await turnTo(task);
    await baton.agents.put(AGENT, {
      kind: "tools",
      model: "model",
      servers: task.servers.map(({ name }) => name),
      instructions: suite.instructions,
      ...settings,
    });
  }

  await baton.endpoints.put("model", endpoint);
  await add(EXAMINER);
  return {
    baton,
    /** In which the `baton` command reaches this tenant. */
    env,
    offer,
    turnTo,
    putAgent,
    requireVectors,

    /** Baton's own search, among the current task's tools. */
    async search(query: string, limit: number) {
      const found = await baton.searchTools(query, limit + EXAMINER.tools.length);
      await requireVectors();
      return found.filter(({ server }) => server !== EXAMINER.name).slice(0, limit);
    },

    /** Runs a task through `baton eval`. */
    async evaluate(task: SuiteTask, settings: AgentSettings): Promise<Ending> {
      await putAgent(task, settings);
      const out = mkdtempSync(path.join(folder, "eval-"));
      const file = path.join(out, "tasks.jsonl");
      writeFileSync(file, `${JSON.stringify(rowOf(task, suite.now))}\n`);
      const command = [path.join(ROOT, "cli/main.ts"), "eval", file, "--out", out];
      await promisify(execFile)(process.execPath, [...command, "--approve", "--agent", AGENT], {
        cwd: folder,
        env,
      });
      await requireVectors();
      const [result] = new Results(out).current();
      if (!result) throw new Error(`baton eval did not run ${task.id}.`);
      const { error, reward, seconds } = result;
      // A fault of the benchmark or of the model's server must not be counted against the agent.
      if (typeof reward?.score !== "number" || /^(endpoint|setup)_/.test(error?.code ?? "")) {
        throw new Error(`${task.id} was not measured: ${(error ?? reward?.error)?.message}`);
      }
      return { error: error?.code, seconds };
    },

    async close(): Promise<void> {
      await Promise.all([worker.close(), servers.close(), embeddings?.close()]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export function rowOf({ id, input }: SuiteTask, now: string): object {
  return {
    id,
    input,
    now,
    setup: { server: EXAMINER.name, tool: "setup", arguments: { task: id } },
    verify: { server: EXAMINER.name, tool: "verify" },
  };
}
