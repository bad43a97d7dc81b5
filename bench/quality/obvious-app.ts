import { type Schema, Validator } from "@cfworker/json-schema";
import OpenAI from "openai";
import type { EndpointConfig } from "../../src/api/endpoints.ts";
import { isObject } from "../../src/api/exact-json.ts";
import type { JsonObject } from "../../src/api/json.ts";
import { textOf } from "../../src/api/text.ts";
import { requiredOf } from "../../src/loader/schemas/schema.ts";
import type { ListedTool, Sandbox, Suite, SuiteTask } from "./suite.ts";

/** More tools than this are searched. */
const ALL_TOOLS = 27;
const SEARCHED_TOOLS = 5;
const TOO_LONG = "exceed_context_size_error";

export interface AppOptions {
  suite: Pick<Suite, "instructions" | "now">;
  task: Pick<SuiteTask, "input" | "servers">;
  sandbox: Pick<Sandbox, "call">;
  endpoint: Pick<EndpointConfig, "base_url" | "api_key" | "model" | "max_output_tokens">;
  modelCalls: number;
  search(query: string, limit: number): Promise<{ server: string; tool: string }[]>;
}

interface Offer {
  server: string;
  tool: ListedTool;
}

/**
 * Baton's rival: it hands the model tools in the model's own format, makes the calls that it asks
 * for, and loops until it answers. Resolves to why it got no answer, if it got none.
 */
export async function runObviousApp(options: AppOptions): Promise<string | undefined> {
  try {
    await converse(options);
    return undefined;
  } catch (error) {
    // Any other error is a fault of the benchmark, and must not be counted against the rival.
    if (error instanceof OpenAI.APIError && error.type === TOO_LONG) return TOO_LONG;
    throw error;
  }
}

export function needsSearch({ servers }: AppOptions["task"]): boolean {
  return servers.flatMap(({ tools }) => tools).length > ALL_TOOLS;
}

async function converse(options: AppOptions): Promise<void> {
  const { endpoint, modelCalls } = options;
  const client = new OpenAI({ baseURL: endpoint.base_url, apiKey: endpoint.api_key ?? "none" });
  const toolbox = new Toolbox(await offersFor(options), options.sandbox);
  const messages: OpenAI.ChatCompletionMessageParam[] = [
    { role: "system", content: systemPrompt(options.suite) },
    { role: "user", content: options.task.input },
  ];
  let mustAnswer = false;
  for (let turn = 1; ; turn++) {
    mustAnswer ||= turn === modelCalls;
    const stream = client.chat.completions.stream({
      model: endpoint.model,
      messages,
      ...(!mustAnswer && { tools: toolbox.functions }),
      temperature: 0,
      stream_options: { include_usage: true },
      max_tokens: endpoint.max_output_tokens,
    });
    const { content, tool_calls: calls = [] } = await stream.finalMessage();
    if (calls.length === 0 || mustAnswer) return;
    const asked = calls.filter((call) => call.type === "function");
    messages.push({ role: "assistant", content: content ?? "", tool_calls: asked });
    // At temperature 0, a model that asks for nothing new would go on so until its turns ran out.
    mustAnswer = toolbox.hasSeen(asked);
    for (const { id, function: called } of asked) {
      messages.push({ role: "tool", tool_call_id: id, content: toolbox.call(called) });
    }
  }
}

function systemPrompt({ now, instructions }: AppOptions["suite"]): string {
  const today = new Date(now).toLocaleDateString("en-US", { weekday: "long", timeZone: "UTC" });
  const lines = [
    "You are an assistant that does the user's task by calling tools.",
    "Make every call that the task needs. Take arguments from the task or from a tool's result, and never invent an id or an address.",
    "If no tool fits the task, call none and say so. When the task is done, answer in one sentence.",
    `Today is ${today}, ${now.slice(0, 10)}.`,
    instructions,
  ];
  return lines.filter(Boolean).join("\n");
}

/** By the name that the model sees. */
async function offersFor({ task, search }: AppOptions): Promise<Map<string, Offer>> {
  const all = task.servers.flatMap(({ name, tools }) =>
    tools.map((tool) => ({ server: name, tool })),
  );
  const offers = !needsSearch(task)
    ? all
    : (await search(task.input, SEARCHED_TOOLS)).flatMap((found) =>
        all.filter(({ server, tool }) => server === found.server && tool.name === found.tool),
      );
  const nameOf = ({ server, tool }: Offer) =>
    task.servers.length > 1 ? `${server}.${tool.name}` : tool.name;
  return new Map(offers.map((offer) => [nameOf(offer), offer]));
}

type Called = OpenAI.ChatCompletionMessageFunctionToolCall["function"];

/** Checks each call against its schema, and makes none twice that may change something. */
class Toolbox {
  readonly functions: OpenAI.ChatCompletionFunctionTool[];
  readonly #offers: Map<string, Offer>;
  readonly #sandbox: AppOptions["sandbox"];
  readonly #results = new Map<string, string>();

  constructor(offers: Map<string, Offer>, sandbox: AppOptions["sandbox"]) {
    this.#offers = offers;
    this.#sandbox = sandbox;
    this.functions = [...offers].map(([name, { tool }]) => ({
      type: "function",
      function: { name, description: tool.description, parameters: tool.inputSchema },
    }));
  }

  hasSeen(calls: { function: Called }[]): boolean {
    return calls.every((call) => this.#results.has(keyOf(call.function)));
  }

  call(called: Called): string {
    const offer = this.#offers.get(called.name);
    const before = this.#results.get(keyOf(called));
    if (before !== undefined && !offer?.tool.annotations?.readOnlyHint) {
      return `You have made this call already, so it was not made again. It gave: ${before}`;
    }
    const result = offer
      ? this.#send(offer, inputOf(called))
      : `Error: there is no such tool. Call one of: ${[...this.#offers.keys()].join(", ")}.`;
    this.#results.set(keyOf(called), result);
    return result;
  }

  #send({ server, tool }: Offer, given: JsonObject | undefined): string {
    if (!given) return "Error: the arguments must be one JSON object.";
    // Models write null for a parameter that they mean to leave out.
    const required = requiredOf(tool.inputSchema);
    const input = Object.fromEntries(
      Object.entries(given).filter(([name, value]) => value !== null || required.includes(name)),
    );
    const faults = faultsOf(input, tool.inputSchema);
    if (faults.length === 0) return textOf(this.#sandbox.call(server, tool.name, input));
    return `Error: the call was not made. ${faults.join(" ")} Correct the arguments and call again.`;
  }
}

function faultsOf(input: JsonObject, schema: JsonObject): string[] {
  const known = Object.keys(schema.properties ?? {});
  const unknown = Object.keys(input).filter((name) => !known.includes(name));
  // The library marks the schema that it is given.
  const { errors } = new Validator(structuredClone(schema) as Schema, "2020-12", false).validate(
    input,
  );
  return [
    ...unknown.map((name) => `There is no parameter "${name}", only: ${known.join(", ")}.`),
    ...errors
      .filter(({ keyword }) => keyword !== "properties" && keyword !== "items")
      .map(
        ({ instanceLocation, error }) => `${instanceLocation.slice(2) || "arguments"}: ${error}`,
      ),
  ];
}

function inputOf(called: Called): JsonObject | undefined {
  try {
    const input = JSON.parse(called.arguments || "{}");
    return isObject(input) ? input : undefined;
  } catch {
    return undefined;
  }
}

function keyOf(called: Called): string {
  const input = inputOf(called);
  const fields = input && Object.entries(input).sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify([called.name, fields ?? called.arguments]);
}
