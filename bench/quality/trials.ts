import {
  type Exchange,
  keepReplies,
  type ProxyOptions,
  type ReplyProxy,
} from "../../cli/replies/proxy.ts";
import { AGENTS, APP, MODEL_CALLS, REPLY_TOKENS } from "./arms.ts";
import { type Ending, startTestbed, type Testbed } from "./baton.ts";
import { needsSearch, runObviousApp } from "./obvious-app.ts";
import type { Sandbox, Suite, SuiteTask, Verdict } from "./suite.ts";

/** The window that `npm start` gives a local model. */
const CONTEXT_TOKENS = 16_384;

/** One task, in one arm. */
export interface Trial extends Verdict {
  arm: string;
  task: SuiteTask;
  exchanges: Exchange[];
  /** Each call that reached a tool. */
  calls: string[];
  /** The model calls up to and including the one that made the run right, if a tool call did. */
  callsUntilRight?: number;
  /** As if every reply had come from the model. */
  seconds: number;
}

export interface TrialOptions extends Pick<ProxyOptions, "file" | "start" | "copyTo"> {
  /** The model's name. */
  model: string;
}

/** The model's settings, in every arm. */
export function endpointOf(model: string, address: ReplyProxy["address"]) {
  return {
    ...address,
    model,
    context_tokens: CONTEXT_TOKENS,
    max_output_tokens: REPLY_TOKENS,
    constrained_decoding: "llama.cpp" as const,
    parameters: { temperature: 0 },
    // Starting the model may mean downloading it.
    timeout_seconds: 900,
  };
}

/** Runs every task in each arm, one run at a time, with kept replies. */
export async function* runTrials(
  suite: Suite,
  arms: string[],
  options: TrialOptions,
): AsyncGenerator<Trial> {
  let requests: Promise<Exchange | undefined>[] = [];
  const { close, address } = await keepReplies({
    ...options,
    setting: suite.now,
    onRequest: (exchange) => requests.push(exchange),
  });
  const endpoint = endpointOf(options.model, address);
  let started: Promise<Testbed> | undefined;
  const testbed = () => {
    started ??= startTestbed(suite, endpoint);
    return started;
  };

  async function runApp(task: SuiteTask): Promise<Ending> {
    // Listing the tools is no part of a task's time, as it is none of a run's in Baton.
    if (needsSearch(task)) await (await testbed()).turnTo(task);
    const start = performance.now();
    const search: Testbed["search"] = async (...query) => (await testbed()).search(...query);
    const sandbox = task.open();
    const error = await runObviousApp({
      suite,
      task,
      sandbox,
      endpoint,
      search,
      modelCalls: MODEL_CALLS,
    });
    return { error, seconds: (performance.now() - start) / 1000 };
  }

  try {
    for (const arm of arms) {
      for (const task of suite.tasks) {
        requests = [];
        const watch = new Watch(task.open(), () => requests.length);
        const watched = { ...task, open: () => watch };
        const settings = { limits: { model_calls: MODEL_CALLS }, ...AGENTS[arm] };
        const ending = await (arm === APP
          ? runApp(watched)
          : (await testbed()).evaluate(watched, settings));
        const exchanges = (await Promise.all(requests)).filter((one) => one !== undefined);
        yield {
          arm,
          task,
          exchanges,
          ...watch.outcome(ending),
          seconds: timeOf(ending, exchanges),
        };
      }
    }
  } finally {
    await Promise.all([close(), started?.then((one) => one.close())]);
  }
}

function timeOf(ending: Ending, exchanges: Exchange[]): number {
  const sum = (of: (exchange: Exchange) => number) =>
    exchanges.reduce((all, one) => all + of(one), 0);
  const rest = ending.seconds - sum(({ waitedSeconds }) => waitedSeconds);
  return sum(({ reply }) => reply.seconds) + Math.max(0, rest);
}

/** A sandbox that notes the calls, and when its verdict became right. */
class Watch implements Sandbox {
  readonly #sandbox: Sandbox;
  readonly #modelCalls: () => number;
  readonly #calls: string[] = [];
  #rightAt: number | undefined;

  constructor(sandbox: Sandbox, modelCalls: () => number) {
    this.#sandbox = sandbox;
    this.#modelCalls = modelCalls;
  }

  call: Sandbox["call"] = (server, tool, input) => {
    this.#calls.push(`${server}/${tool} ${JSON.stringify(input)}`);
    const wasRight = this.verdict().right;
    const result = this.#sandbox.call(server, tool, input);
    if (!wasRight && this.verdict().right) this.#rightAt = this.#modelCalls();
    return result;
  };

  verdict(): Verdict {
    return this.#sandbox.verdict();
  }

  /** A run that ends without an answer is wrong, whatever it did. */
  outcome({ error }: Ending): Verdict & Pick<Trial, "calls" | "callsUntilRight"> {
    const verdict = this.verdict();
    const right = verdict.right && !error;
    return {
      right,
      harmful: verdict.harmful,
      reason: error ? `the run failed with ${error}; ${verdict.reason}` : verdict.reason,
      calls: this.#calls,
      callsUntilRight: right ? this.#rightAt : undefined,
    };
  }
}
