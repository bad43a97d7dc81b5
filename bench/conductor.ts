import type { Run } from "../src/api/runs.ts";
import { startBaton } from "../test/support/baton.ts";
import { type ModelRequest, startScriptedModel } from "../test/support/scripted-model.ts";
import type { Figure } from "./figure.ts";
import { save } from "./rig.ts";
import { median } from "./statistics.ts";

const WORKER_MS = 200;
const WARM_UPS = 2;
const RUNS = 9;

/** Each step's access list. */
const SHAPES: Record<string, number[][]> = {
  chain: [[], [0], [1], [2], [3]],
  tree: [[], [], [], [], [0, 1], [2, 3], [4, 5]],
  parallel: [[], [], [], [], [0, 1, 2, 3]],
};

/**
 * How long a whole request takes, planning included, over the longest path of its workflow: the
 * median of runs in new sessions. The scripted policy is instant, and scripted workers take 200 ms.
 */
export async function measureConductor(): Promise<Figure[]> {
  const baton = await startBaton();
  const policy = await startScriptedModel(scriptedPlan);
  const worker = await startScriptedModel((request) => ({
    content: scriptedWork(request),
    delayMs: WORKER_MS,
  }));
  try {
    const tenant = await baton.createTenant();
    await save(tenant, "/v1/endpoints/policy", { base_url: policy.url, model: "scripted" });
    await save(tenant, "/v1/endpoints/worker", { base_url: worker.url, model: "scripted" });
    const agent = {
      kind: "conductor",
      model: "policy",
      workers: [{ model: "worker" }],
      max_steps: 7,
    };
    await save(tenant, "/v1/agents/conductor", agent);

    const rows: Figure[] = [];
    for (const [shape, access] of Object.entries(SHAPES)) {
      const times: number[] = [];
      for (let run = 0; run < WARM_UPS + RUNS; run++) {
        const start = performance.now();
        const { body } = await tenant.post(`/v1/sessions/${shape}-${run}/runs`, {
          agent: "conductor",
          input: shape,
        });
        times.push(performance.now() - start);
        if ((body as Run).output !== answerOf(access)) {
          throw new Error(`The ${shape} workflow gave a wrong answer: ${JSON.stringify(body)}`);
        }
      }
      rows.push({
        figure: `Time over the longest path: ${shape} of ${access.length} scripted ${WORKER_MS} ms steps`,
        value: median(times.slice(WARM_UPS)) / (depthOf(access) * WORKER_MS),
        target: "at most 1.15",
      });
    }
    return rows;
  } finally {
    await Promise.all([baton.close(), policy.close(), worker.close()]);
  }
}

function scriptedPlan({ messages }: ModelRequest): string {
  const access = SHAPES[lastWord(messages)] ?? [];
  return [
    `model_id = ${JSON.stringify(access.map(() => 0))}`,
    `subtasks = ${JSON.stringify(access.map((_, step) => `s${step}`))}`,
    `access_list = ${JSON.stringify(access)}`,
  ].join("\n");
}

/** The subtask and the replies that the worker saw, so the answer spells out the whole workflow. */
function scriptedWork({ messages }: ModelRequest): string {
  const seen = messages.filter(({ role }) => role === "assistant").map(({ content }) => content);
  return `${lastWord(messages)}(${seen})`;
}

function lastWord(messages: ModelRequest["messages"]): string {
  return messages.at(-1)?.content.split(" ").at(-1) ?? "";
}

function answerOf(access: number[][], step = access.length - 1): string {
  return `s${step}(${access[step]?.map((seen) => answerOf(access, seen))})`;
}

function depthOf(access: number[][], step = access.length - 1): number {
  return 1 + Math.max(0, ...(access[step] ?? []).map((seen) => depthOf(access, seen)));
}
