import { readFileSync } from "node:fs";
import path from "node:path";
import type { Result } from "../../cli/eval/results.ts";
import type { ModelServer } from "../../cli/model/serve.ts";
import { type Exchange, keepReplies } from "../../cli/replies/proxy.ts";
import { type AgentConfig, all, type Baton } from "../../client/index.ts";
import type { Figure } from "../figure.ts";
import { gainOf, scoresOf, shareOf, startEvaluator, type Task } from "./evaluate.ts";

const DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B";
/** Prompts hold the date, and kept replies are found by their prompts. */
const NOW = "2025-01-15T12:00:00Z";
const ENDING = 'End with "The answer is" and the number.';

const workers = [
  {
    model: "local",
    description: "Reasons step by step.",
    instructions: `Reason in a few short lines. ${ENDING}`,
  },
  { agent: "python", description: "Computes with Python." },
];
const conductor = { kind: "conductor" as const, model: "local", workers };

/** The two steps begin with the request of `model`, whose kept reply costs nothing more. */
const ARMS: Record<string, AgentConfig> = {
  python: {
    kind: "tools",
    model: "local",
    servers: [],
    max_turns: 3,
    instructions: "Work the answer out in Python, and give only the number.",
  },
  model: { ...conductor, workflow: "single" },
  "two-steps": {
    ...conductor,
    workflow: [
      { worker: 0, subtask: "" },
      { worker: 1, subtask: "Check that with Python, and give the right number.", access: [0] },
    ],
  },
  planned: { ...conductor, max_steps: 3 },
};

export interface LiveOptions {
  model?: string;
  threads?: number;
  /** The `base_url` of a llama.cpp server that already serves `model`. */
  endpoint?: string;
  replies: string;
  replay?: boolean;
  concurrency?: number;
  /** Only the arms whose name holds this. */
  only?: string;
}

export function readGsm8k(data: string): Task[] {
  const lines = readFileSync(path.join(data, "gsm8k/test-300.jsonl"), "utf8").trim().split("\n");
  return lines
    .map((line) => JSON.parse(line))
    .map(({ id, question, answer }) => ({ id, input: question, answer }));
}

/** Whether plans of several steps help, when the workers are a live model and a tool agent. */
export async function* measureLiveConductor(
  tasks: Task[],
  options: LiveOptions,
): AsyncGenerator<Figure> {
  const { model = DEFAULT_MODEL, threads, endpoint, concurrency = 1, only = "" } = options;
  const name = path.basename(model, ".gguf");
  let server: ModelServer | undefined;
  const start = async () => {
    if (endpoint) return { base_url: endpoint, api_key: process.env.BATON_ENDPOINT_KEY };
    const { serveModel } = await import("../../cli/model/serve.ts");
    server = await serveModel({ model, threads, now: NOW });
    return server.endpoint;
  };
  const requests: Promise<Exchange | undefined>[] = [];
  const proxy = await keepReplies({
    file: path.join(options.replies, `gsm8k-conductor-${name}.jsonl`),
    start: options.replay ? undefined : start,
    setting: NOW,
    onRequest: (exchange) => requests.push(exchange),
  });
  const { baton, evaluate, close } = await startEvaluator("number", concurrency);
  try {
    await baton.endpoints.put("local", {
      ...proxy.address,
      model: name,
      context_tokens: 8192,
      max_output_tokens: 320,
      constrained_decoding: "llama.cpp",
      parameters: { temperature: 0 },
      timeout_seconds: 900,
    });
    for (const [arm, agent] of Object.entries(ARMS)) await baton.agents.put(arm, agent);
    const dated = tasks.map((task) => ({ ...task, now: NOW }));
    const alone = new Map<string, number[]>();
    for (const arm of Object.keys(ARMS).filter((one) => one.includes(only))) {
      const results = await evaluate(arm, dated);
      const scores = scoresOf(results);
      const figure = (what: string, value: string | number) => ({
        figure: `GSM8K, ${name}, ${arm}: ${what}`,
        value,
      });
      yield figure("right", shareOf(scores));
      yield figure("runs with no answer", results.filter(({ error }) => error).length);
      yield figure("tokens written", await tokensWritten(requests.splice(0)));
      for (const [worker, own] of alone) yield figure(`gain on ${worker}`, gainOf(scores, own));
      if (arm === "model" || arm === "python") alone.set(arm, scores);
      if (arm !== "planned") continue;
      const lengths = await Promise.all(results.map((result) => stepsIn(baton, result)));
      for (const steps of new Set(lengths.toSorted())) {
        const own = scores.filter((_, at) => lengths[at] === steps);
        yield figure(`right, with plans of length ${steps}`, shareOf(own));
      }
    }
  } finally {
    await Promise.all([close(), proxy.close(), server?.close()]);
  }
}

async function tokensWritten(requests: Promise<Exchange | undefined>[]): Promise<number> {
  // A reply that Baton hung up on has no usage, and came about a token at a time.
  const counts = (await Promise.all(requests)).map(
    (one) => one?.reply.usage?.completion_tokens || (one?.reply.pieces.length ?? 0),
  );
  return counts.reduce((sum, count) => sum + count, 0);
}

async function stepsIn(baton: Baton, { session }: Result): Promise<number> {
  for await (const event of all((page) => baton.session(session).listEvents(page))) {
    if (event.type === "workflow.planned") return event.steps.length;
  }
  return 0;
}
