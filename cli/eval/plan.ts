import { all, type Baton } from "../../client/index.ts";
import { namesUsedBy } from "../../src/api/agents.ts";
import { hashJson } from "../../src/api/hash.ts";
import type { RunRequest } from "../../src/api/runs.ts";
import { unless } from "../connection.ts";
import { type Assurances, readOnlyFor } from "./isolation.ts";
import type { Task } from "./tasks.ts";

/** One task for one agent, once. */
export interface Trial {
  /** Stands for all that would call for a new run: the task, the agent and the repeat. */
  key: string;
  /** Stands for the task alone. */
  content: string;
  /** Stands for all that would only call for a new grading: the judge's endpoint and the rubric. */
  judging?: string;
  task: Task;
  /** As it was given, so with any `@version`. */
  agent: string;
  /** That version. Or the live one, while a candidate would otherwise get some of the tasks. */
  pinned?: number;
  readOnly: RunRequest["read_only"];
  approve: boolean;
}

export interface Plan extends Assurances {
  agent: string[];
  repeat: number;
  approve?: boolean;
}

/** A local model's port changes with every start, so it says nothing of the model. */
const LOOPBACK = /^https?:\/\/(?:127\.0\.0\.1|localhost|\[::1\])(?:[:/]|$)/;

/** Task by task, so that every agent meets the same load. */
export async function trialsOf(baton: Baton, tasks: Task[], plan: Plan): Promise<Trial[]> {
  const versions = await Promise.all(plan.agent.map((agent) => agentVersion(baton, agent)));
  const pins = await Promise.all(plan.agent.map((agent) => pinOf(baton, agent)));
  const judges = new Map<string, unknown>();
  for (const name of new Set(tasks.flatMap(({ grade }) => grade.judge ?? []))) {
    judges.set(name, await unless("forbidden", endpointVersion(baton, name)));
  }
  const seen = new Map<string, number>();
  return tasks.flatMap((task) => {
    const { grade } = task;
    const content = contentOf(task, plan);
    const copy = seen.get(content) ?? 0;
    seen.set(content, copy + 1);
    const shared = {
      task,
      content,
      judging: grade.judge && hashOf([grade, judges.get(grade.judge)]),
      readOnly: readOnlyFor(task, plan),
      approve: plan.approve ?? false,
    };
    return Array.from({ length: plan.repeat }).flatMap((_, repeat) =>
      plan.agent.map((agent, at) => ({
        ...shared,
        agent,
        pinned: pins[at],
        key: hashOf([agent, versions[at], content, copy, repeat]),
      })),
    );
  });
}

export function contentOf({ input, grade, setup, now }: Task, { approve }: Plan): string {
  const world = setup || now ? [setup, now] : [];
  return hashOf([input, grade.judge ? "judged" : grade, approve, ...world]);
}

/** Reads `support` or `support@2`. */
export function agentIn(text: string): { name: string; version?: number } {
  const [, name, version] = /^(.+)@(\d+)$/.exec(text) ?? [];
  return name ? { name, version: Number(version) } : { name: text };
}

async function pinOf(baton: Baton, given: string): Promise<number | undefined> {
  const { name, version } = agentIn(given);
  if (version !== undefined) return version;
  const agent = await unless("forbidden", baton.agents.get(name));
  return agent?.candidate ? agent.version : undefined;
}

/** All that would make an agent's earlier results stale. A key that may only run can read none of it. */
async function agentVersion(baton: Baton, given: string, depth = 1): Promise<string> {
  const { name, version } = agentIn(given);
  const agent = await unless("forbidden", settingsOf(baton, name, version));
  if (!agent || depth > 3) return "";
  const { endpoints, agents } = namesUsedBy(agent);
  const models = endpoints.map((endpoint) => endpointVersion(baton, endpoint));
  const workers = [...new Set(agents)].map((worker) => agentVersion(baton, worker, depth + 1));
  const library = agent.kind === "tools" ? await libraryOf(baton, name) : [];
  return hashOf([agent, await Promise.all([...models, ...workers]), ...library]);
}

async function settingsOf(baton: Baton, name: string, version: number | undefined) {
  if (version !== undefined) return (await baton.agents.version(name, version)).config;
  const { version: _, candidate: _candidate, ...settings } = await baton.agents.get(name);
  return settings;
}

/** The skills and examples that a run with no end user may be shown. */
async function libraryOf(baton: Baton, name: string): Promise<string[]> {
  const hashes: string[] = [];
  for await (const { code, agents } of all((page) => baton.skills.list(page))) {
    if (agents?.includes(name) ?? true) hashes.push(hashOf(code));
  }
  for await (const example of all((page) => baton.examples.list(page))) {
    if (example.agent === name && !example.user) hashes.push(hashOf(example));
  }
  return hashes;
}

export async function endpointVersion(baton: Baton, name: string): Promise<object> {
  const { base_url = "", ...model } = await baton.endpoints.get(name);
  return LOOPBACK.test(base_url) ? model : { ...model, base_url };
}

export function hashOf(value: unknown): string {
  return hashJson(value, 24);
}
