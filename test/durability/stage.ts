import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "../../src/api/runs.ts";
import type { Baton, Client } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { type ModelRequest, startScriptedModel } from "../support/scripted-model.ts";
import { startReceiver } from "./receiver.ts";
import { AGENTS, DENIED, SCRIPTS, type Scenario } from "./scenarios.ts";

export interface Job {
  name: string;
  agent: Scenario;
  ended: Promise<Run>;
  end(run: Run): void;
  /** The receipts of each thing that a mock was asked for. */
  served: Map<string, string[]>;
  prompts: string[];
  errors: string[];
  run?: Run;
  announced?: boolean;
}

interface StageOptions {
  onServe?: (job: Job, what: string) => unknown;
  settings?: object;
}

export type Stage = Awaited<ReturnType<typeof startStage>>;

/** A job that has not ended by then counts as lost. */
const PATIENCE_MS = 120_000;

const ARGUMENTS = {
  type: "object",
  properties: { job: { type: "string" }, n: { type: "integer" } },
};

/** A prompt may also hold worked examples, which bear no receipt. */
const isOurReply = ({ role, content }: ModelRequest["messages"][number]) =>
  role === "assistant" && /^R\d+R/.test(content);

/** Repeats a request that a crash cut off, as a client does. Every one here is harmless to repeat. */
export async function insist(send: () => ReturnType<Client["request"]>) {
  for (let tries = 1; ; tries++) {
    const { status, body } = await send().catch((error) => ({ status: 599, body: `${error}` }));
    if (status < 300) return body;
    if (status < 500 || tries === 300) throw new Error(`${status} ${JSON.stringify(body)}`);
    await sleep(100);
  }
}

/**
 * A tenant whose agents play the scenarios against scripted models and a mock bank. A job is one
 * run in a session of its own, and is heard of only through callbacks. Whatever a mock serves bears
 * a new receipt, so that an audit can tell which serving a run went on with.
 * `onServe(job, what)` may delay a mock's answer.
 */
export async function startStage(
  baton: Pick<Baton, "createTenant">,
  { onServe, settings }: StageOptions = {},
) {
  const tenant = await baton.createTenant(settings);
  const jobs = new Map<string, Job>();
  let receipts = 0;

  function jobNamed(name: string): Job {
    const job = jobs.get(name);
    if (!job) throw new Error(`There is no job "${name}".`);
    return job;
  }

  async function serve(name: string, what: string) {
    const job = jobNamed(name);
    const receipt = `R${++receipts}R`;
    job.served.set(what, [...(job.served.get(what) ?? []), receipt]);
    await onServe?.(job, what);
    return receipt;
  }

  const model = await startScriptedModel(async (request) => {
    const prompt = JSON.stringify(request.messages);
    const job = /job-\d+/.exec(prompt)?.[0] ?? "";
    const turn = request.messages.filter(isOurReply).length;
    jobNamed(job).prompts.push(prompt);
    const receipt = await serve(job, `${request.model} turn ${turn}`);
    const script = SCRIPTS[String(request.model)] ?? [];
    const reply = (script[turn] ?? script.at(-1))?.({ job, request });
    if (typeof reply === "string") return `${receipt}\n${reply}`;
    return { content: receipt, ...reply };
  });
  const bank = await startMcpServer({
    tools: ["look", "pay", "wire"].map((name) => ({
      name,
      inputSchema: ARGUMENTS,
      annotations: { readOnlyHint: name === "look" },
      handler({ job, n }, { headers }) {
        const isOwn = jobNamed(job).agent === "authorization" && n === 3;
        if (headers["x-user"] !== (isOwn ? job : undefined)) throw new Error("wrong_credential");
        return serve(job, `${name}${n}`);
      },
    })),
  });
  const receiver = await startReceiver(({ type, data: run }) => {
    const job = jobNamed(run.session);
    if (type === "run.waiting") answer(run).catch((error) => job.errors.push(`${error}`));
    else job.end(run);
  });

  async function answer(run: Run) {
    for (const wait of run.waiting_for) {
      if (wait.kind === "authorization") {
        await put(`users/${run.user}/credentials/${wait.server}`, {
          headers: { "x-user": run.user },
        });
        continue;
      }
      const approve = wait.kind === "approval" && `${wait.tool}${wait.arguments.n}` !== DENIED;
      const given = wait.kind === "question" ? { reply: wait.question.toUpperCase() } : { approve };
      const route = `/v1/sessions/${run.session}/runs/${run.id}/resume`;
      await insist(() => tenant.post(route, { id: wait.id, ...given, background: true }));
    }
  }

  const put = (route: string, body: object) => insist(() => tenant.put(`/v1/${route}`, body));
  await put("servers/bank", { url: bank.url });
  await put("servers/vault", { url: bank.url, per_user: true });
  for (const name of Object.keys(SCRIPTS)) {
    const price = { input: 1, output: 2 };
    await put(`endpoints/${name}`, { base_url: model.url, model: name, price });
  }
  for (const [name, agent] of Object.entries(AGENTS)) await put(`agents/${name}`, agent);

  return {
    tenant,
    jobs,
    deliveries: receiver.deliveries,

    /** A job that has not started, so that faults can first be aimed at its name. */
    add(agent: Scenario): Job {
      const { promise: ended, resolve: end } = Promise.withResolvers<Run>();
      const name = `job-${++jobsMade}`;
      const job = { name, agent, ended, end, served: new Map(), prompts: [], errors: [] };
      jobs.set(name, job);
      return job;
    },

    /** Resolves with whether the job's end was announced in time. */
    async play(job: Job) {
      const { name, agent } = job;
      const user = agent === "authorization" ? name : undefined;
      const body = {
        agent,
        user,
        input: `Do ${name}.`,
        background: true,
        callback: receiver.callback,
      };
      const headers = { "idempotency-key": name };
      if (agent === "files")
        await insist(() => tenant.put(`/v1/sessions/${name}/files/log.txt`, "0"));
      job.run = await insist(() => tenant.post(`/v1/sessions/${name}/runs`, body, headers));
      const late = sleep(PATIENCE_MS, false, { ref: false });
      job.announced = await Promise.race([job.ended.then(() => true), late]);
      return job.announced;
    },

    close: () => Promise.all([model.close(), bank.close(), receiver.close()]),
  };
}

/** Across stages, so that a job's name picks out one object of the whole Worker. */
let jobsMade = 0;
