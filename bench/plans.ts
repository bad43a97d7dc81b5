import { readFileSync } from "node:fs";
import path from "node:path";
import type { z } from "zod";
import type { EndpointConfig } from "../src/api/endpoints.ts";
import type { Event } from "../src/api/events.ts";
import { type Client, startBaton } from "../test/support/baton.ts";
import { startScriptedModel } from "../test/support/scripted-model.ts";
import type { Figure } from "./figure.ts";
import { bodyOf, runInBackground } from "./requests.ts";

/** Enough for a line of reasoning and five steps. A reply that is cut counts as not valid. */
const REPLY_TOKENS = 256;
const QUESTIONS = 50;

const WORKERS = [
  "Works through problems step by step.",
  "Checks other workers' answers for mistakes.",
  "Writes short, clear final answers.",
];

export interface PlansOptions {
  /** The PUT body of the real policy model. Its `max_output_tokens` replaces the default here. */
  endpoint: z.input<typeof EndpointConfig>;
  /** JSON Lines, each with a `question`. */
  questionsFile: string;
  count: number;
  /** In the endpoint's own dialect, or else llama.cpp's. */
  constrained: boolean;
}

export interface PlansResult {
  questions: number;
  /** Shares from 0 to 1. The second includes the first. */
  validAtFirstTry: number;
  validAfterRepair: number;
  /** Of the valid plans. */
  meanSteps: number;
  /** Why each rejected reply was rejected. */
  causes: string[];
}

/** How often the local model writes a valid plan for GSM8K's questions, with a grammar and without. */
export async function measurePlans(data: string, model?: string): Promise<Figure[]> {
  const { serveModel } = await import("../cli/model/serve.ts");
  const { endpoint, close } = await serveModel({ model });
  const questionsFile = path.join(data, "gsm8k/test-300.jsonl");
  const figures: Figure[] = [];
  for (const constrained of [false, true]) {
    const result = await tryPlans({ endpoint, questionsFile, count: QUESTIONS, constrained });
    const name = `Valid plans of ${result.questions}, ${endpoint.model}, ${constrained ? "with" : "no"} grammar`;
    figures.push(
      { figure: `${name}: at the first try`, value: result.validAtFirstTry },
      { figure: `${name}: after repair`, value: result.validAfterRepair },
      { figure: `${name}: steps in one, mean`, value: result.meanSteps },
    );
  }
  await close();
  return figures;
}

/** The workers are scripted, and answer at once. */
export async function tryPlans(options: PlansOptions): Promise<PlansResult> {
  const { endpoint, questionsFile, count, constrained } = options;
  const questions: string[] = readFileSync(questionsFile, "utf8")
    .split("\n")
    .filter((line) => line.trim())
    .slice(0, count)
    .map((line) => JSON.parse(line).question);
  const baton = await startBaton();
  const worker = await startScriptedModel(["A scripted worker's reply."]);
  try {
    const tenant = await baton.createTenant();
    await bodyOf(
      tenant.put("/v1/endpoints/policy", {
        max_output_tokens: REPLY_TOKENS,
        ...endpoint,
        constrained_decoding: constrained
          ? (endpoint.constrained_decoding ?? "llama.cpp")
          : undefined,
      }),
    );
    await bodyOf(tenant.put("/v1/endpoints/scripted", { base_url: worker.url, model: "scripted" }));
    const workers = WORKERS.map((description) => ({ model: "scripted", description }));
    await bodyOf(
      tenant.put("/v1/agents/conductor", { kind: "conductor", model: "policy", workers }),
    );

    const outcomes: Outcome[] = [];
    for (const [at, input] of questions.entries()) {
      const outcome = await planFor(tenant, `/v1/sessions/question-${at}`, input);
      outcomes.push(outcome);
      const verdict = outcome.steps > 0 ? `a plan of ${outcome.steps}` : "no plan";
      console.error(
        `Plan ${at + 1}/${questions.length}: ${verdict}, ${outcome.causes.length} rejected`,
      );
    }
    return summaryOf(outcomes);
  } finally {
    await Promise.all([baton.close(), worker.close()]);
  }
}

interface Outcome {
  /** 0 without a valid plan. */
  steps: number;
  causes: string[];
}

async function planFor(tenant: Client, session: string, input: string): Promise<Outcome> {
  const run = await runInBackground(tenant, session, { agent: "conductor", input });
  if (run.error && run.error.code !== "invalid_plan") throw new Error(run.error.message);
  const { data: events } = await bodyOf<{ data: Event[] }>(tenant.get(`${session}/events`));
  return {
    steps: events.find((event) => event.type === "workflow.planned")?.steps.length ?? 0,
    causes: events.flatMap((event) =>
      event.type === "workflow.rejected" ? event.error.message : [],
    ),
  };
}

function summaryOf(outcomes: Outcome[]): PlansResult {
  const valid = outcomes.filter(({ steps }) => steps > 0);
  return {
    questions: outcomes.length,
    validAtFirstTry: valid.filter(({ causes }) => causes.length === 0).length / outcomes.length,
    validAfterRepair: valid.length / outcomes.length,
    meanSteps: valid.reduce((sum, { steps }) => sum + steps, 0) / Math.max(1, valid.length),
    causes: outcomes.flatMap(({ causes }) => causes),
  };
}
