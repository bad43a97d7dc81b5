import { type LlamaContextSequence, LlamaGrammarEvaluationState, type Token } from "node-llama-cpp";
import PQueue from "p-queue";
import { reasonOf } from "../errors.ts";
import { loadModel } from "./load.ts";
import { type TokenLogprobs, withLogprobs } from "./logprobs.ts";
import { PrefixCache } from "./prefix-cache.ts";
import { type PromptWriter, promptWriter } from "./prompt.ts";
import { ReplyText } from "./reply-text.ts";
import { type ChatRequest, Refusal } from "./request.ts";
import { type Call, CallReader, callGrammar } from "./tool-calls.ts";

/** The KV cache takes up to 200 KB a token, so a model's full window is not the default. */
const DEFAULT_CONTEXT_TOKENS = 16_384;
/** Reading a prompt can be given up only between two chunks. */
const CHUNK_TOKENS = { cpu: 128, gpu: 2048 };

export interface EngineOptions {
  contextTokens?: number;
  /** One for each core by default. Threads wait for each other, so take fewer on a busy machine. */
  threads?: number;
  /** An ISO time, for a chat template that prints today's date. By default the clock's. */
  now?: string;
}

/** A request that is known to fit. */
export interface Job {
  request: ChatRequest;
  prompt: Token[];
  grammar: LlamaGrammarEvaluationState | undefined;
  mayCall: boolean;
}

export interface Outcome {
  finish: "stop" | "length" | "tool_calls";
  calls: Call[];
  promptTokens: number;
  cachedTokens: number;
  replyTokens: number;
  /** Null unless the request asks for them. */
  logprobs: { content: TokenLogprobs[] } | null;
}

/** One model in llama.cpp, which answers one request at a time, in order. */
export class Engine {
  readonly #sequence: LlamaContextSequence;
  readonly #cache: PrefixCache;
  readonly #prompts: PromptWriter;
  readonly #queue = new PQueue({ concurrency: 1 });

  static async load(
    file: string,
    scratch: string,
    { contextTokens, threads, now }: EngineOptions,
  ): Promise<Engine> {
    const model = await loadModel(file, (cores) => threads ?? cores);
    const context = await model.createContext({
      contextSize: contextTokens ?? { max: DEFAULT_CONTEXT_TOKENS },
    });
    return new Engine(context.getSequence(), scratch, now);
  }

  private constructor(sequence: LlamaContextSequence, scratch: string, now: string | undefined) {
    this.#sequence = sequence;
    this.#cache = new PrefixCache(sequence, scratch);
    this.#prompts = promptWriter(sequence.model, now);
  }

  get contextTokens(): number {
    return this.#sequence.contextSize;
  }

  get hardware(): string {
    const { llama } = this.#sequence.model;
    return llama.gpu || `${llama.maxThreads} CPU threads`;
  }

  /** Throws a `Refusal` for whatever is wrong with a request, without waiting in the queue. */
  async prepare(request: ChatRequest): Promise<Job> {
    const { model } = this.#sequence;
    let job: Job;
    try {
      const calls = callGrammar(request, this.#prompts.toolFormat);
      const rules = calls ?? request.grammar;
      const grammar = rules && (await model.llama.createGrammar({ grammar: rules }));
      job = {
        request,
        prompt: this.#prompts.write(request.messages, calls ? (request.tools ?? []) : []),
        grammar: grammar ? new LlamaGrammarEvaluationState({ model, grammar }) : undefined,
        mayCall: calls !== undefined,
      };
    } catch (error) {
      throw new Refusal("invalid_request_error", reasonOf(error));
    }
    if (this.#roomAfter(job.prompt) > 0) return job;
    throw new Refusal(
      "exceed_context_size_error",
      `request (${job.prompt.length} tokens) exceeds the available context size (${this.contextTokens} tokens)`,
      { n_prompt_tokens: job.prompt.length, n_ctx: this.contextTokens },
    );
  }

  run(
    job: Job,
    signal: AbortSignal,
    emit: (text: string) => void,
    onRead?: (cachedTokens: number) => void,
  ): Promise<Outcome> {
    // The queue is not given the signal: it would start the next job while this one winds down.
    return this.#queue.add(async () => {
      signal.throwIfAborted();
      const cachedTokens = await this.#read(job.prompt.slice(0, -1), signal);
      onRead?.(cachedTokens);
      const reader = new CallReader(emit);
      const reply = await this.#write(job, signal, job.mayCall ? (text) => reader.add(text) : emit);
      const calls = reader.end(reply.finish === "length");
      const finish = calls.length > 0 ? "tool_calls" : reply.finish;
      return { ...reply, finish, calls, promptTokens: job.prompt.length, cachedTokens };
    });
  }

  async close(): Promise<void> {
    await this.#queue.onIdle();
    await this.#sequence.model.llama.dispose();
  }

  /** With the context's last place filled, node-llama-cpp would drop the prompt's beginning. */
  #roomAfter(prompt: Token[]): number {
    return this.contextTokens - 1 - prompt.length;
  }

  async #read(tokens: Token[], signal: AbortSignal): Promise<number> {
    const cached = await this.#cache.restore(tokens);
    const chunk = CHUNK_TOKENS[this.#sequence.model.llama.gpu ? "gpu" : "cpu"];
    for (let at = cached; at < tokens.length; at += chunk) {
      signal.throwIfAborted();
      await this.#sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(at, at + chunk));
    }
    return cached;
  }

  async #write(
    { request, prompt, grammar }: Job,
    signal: AbortSignal,
    emit: (text: string) => void,
  ): Promise<Pick<Outcome, "finish" | "replyTokens" | "logprobs">> {
    const wanted = request.max_completion_tokens ?? request.max_tokens ?? this.contextTokens;
    const most = Math.min(wanted, this.#roomAfter(prompt));
    const text = new ReplyText(this.#sequence.model, [request.stop ?? []].flat(), emit);
    const sampling = {
      temperature: request.temperature ?? 0,
      topP: request.top_p ?? undefined,
      // The default seed is the clock's second, which would repeat a quick reply.
      seed: request.seed ?? Math.floor(Math.random() * 2 ** 31),
      grammarEvaluationState: grammar,
    };
    const content: TokenLogprobs[] = [];
    const noting = { top: request.top_logprobs ?? 0, into: content };
    const tokens = request.logprobs
      ? withLogprobs(this.#sequence, prompt.slice(-1), sampling, noting)
      : this.#sequence.evaluate(prompt.slice(-1), sampling);
    let replyTokens = 0;
    let finish: Outcome["finish"] = "stop";
    for await (const token of tokens) {
      signal.throwIfAborted();
      replyTokens++;
      if (text.add(token)) break;
      if (replyTokens < most) continue;
      finish = "length";
      break;
    }
    text.end();
    return { finish, replyTokens, logprobs: request.logprobs ? { content } : null };
  }
}
