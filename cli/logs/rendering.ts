import { randomUUID } from "node:crypto";
import type { Baton, Run } from "../../client/index.ts";
import { fieldsOf } from "../../src/api/exact-json.ts";
import { hashJson } from "../../src/api/hash.ts";
import { LIMITS } from "../../src/api/limits.ts";
import { TEMPORARY_PREFIX } from "../../src/api/names.ts";
import { clipMiddle, textOf } from "../../src/api/text.ts";
import type { NamedTool, Trajectory, TrajectoryMessage } from "../../src/api/trajectories.ts";
import { unless } from "../connection.ts";
import { patiently } from "../eval/batch.ts";
import { type ChatLog, type Exchange, type LoggedCall, Unusable } from "./formats.ts";
import { literal, printed } from "./python-text.ts";

// A log's messages, as the agent's own model would have seen and written them.

export type ToolOf = (call: LoggedCall) => NamedTool;

export interface Rendering {
  /** What comes before the first task. */
  opening: TrajectoryMessage[];
  exchanges: Pick<Trajectory, "messages" | "cells">[];
  tools?: Trajectory["tools"];
}

const MARK = "a line of output 7c1e";
const fenced = (code: string) => `\`\`\`python\n${code}\n\`\`\``;

/** For `calling: "json"`: the log as it is, with Baton's names and definitions for its tools. */
export function asNativeCalls(log: ChatLog, toolOf: ToolOf): Rendering {
  const tools = new Map<string, NamedTool["function"]>();
  const exchanges = log.exchanges.map(({ input, steps }) => {
    const messages: TrajectoryMessage[] = [{ role: "user", content: input }];
    for (const { text, calls, weight } of steps) {
      const id = (call: LoggedCall) => hashJson([messages.length, calls.indexOf(call), input], 9);
      const tool_calls = calls.map((call) => {
        const definition = toolOf(call).function;
        tools.set(`${definition.name}`, definition);
        const called = { name: `${definition.name}`, arguments: JSON.stringify(call.arguments) };
        return { id: id(call), type: "function", function: called };
      });
      const results = calls.map((call) => {
        const outcome = outcomeOf(call);
        const content = "error" in outcome ? `Error: ${outcome.error}` : textOf(outcome.result);
        return { role: "tool", tool_call_id: id(call), content };
      });
      messages.push(
        { role: "assistant", content: text, ...(calls[0] && { tool_calls }), weight },
        ...results,
      );
    }
    return { messages, cells: [] };
  });
  return {
    opening: log.system ? [{ role: "system", content: log.system }] : [],
    exchanges,
    tools: [...tools.values()].map((definition) => ({ type: "function", function: definition })),
  };
}

/**
 * For `calling: "code"`: each reply's calls become a cell that prints them. The prompt, the results
 * of searches and the words around an output come from a real run of the agent, in which this plays
 * the model. That run asks no model and calls no tool, and its session is then deleted.
 */
export async function asCells(baton: Baton, agent: string, log: ChatLog, toolOf: ToolOf) {
  const session = baton.session(`${TEMPORARY_PREFIX}import-${randomUUID()}`);
  const input = log.exchanges[0]?.input ?? "";
  try {
    const now = log.now ?? undefined;
    const request = { agent, input, now, policy: "external", read_only: true } as const;
    let run = await patiently(() => session.run(request));
    const prompt = waitOf(run).messages;
    const writer = new CellWriter(prompt, toolOf, async (code) => {
      run = await session.resume(run.id, { id: waitOf(run).id, reply: fenced(code) });
      return waitOf(run).messages.at(-1)?.content ?? "";
    });
    const exchanges = [];
    for (const [at, exchange] of log.exchanges.entries()) {
      const task = at === 0 ? prompt.at(-1)?.content : undefined;
      exchanges.push(await writer.write({ ...exchange, input: task ?? exchange.input }));
    }
    return { opening: prompt.slice(0, -1), exchanges } satisfies Rendering;
  } finally {
    await unless("not_found", session.delete());
  }
}

function waitOf({ waiting_for: [wait], error }: Run) {
  if (wait?.kind === "reply") return wait;
  throw new Unusable(`a task that the agent cannot begin (${error?.code})`);
}

class CellWriter {
  /** All that the model has been told of tools, the latest first. */
  readonly #told: string[];
  readonly #toolOf: ToolOf;
  readonly #run: (code: string) => Promise<string>;
  #observation: string | undefined;

  constructor(prompt: TrajectoryMessage[], toolOf: ToolOf, run: (code: string) => Promise<string>) {
    this.#told = prompt.map(({ content }) => content).reverse();
    this.#toolOf = toolOf;
    this.#run = run;
  }

  async write({ input, steps }: Exchange): Promise<Rendering["exchanges"][number]> {
    const messages: TrajectoryMessage[] = [{ role: "user", content: input }];
    const cells: string[] = [];
    for (const { text, calls, weight } of steps) {
      const add = (code: string, content: string) => {
        cells.push(code);
        messages.push(
          { role: "assistant", content: fenced(code), weight },
          { role: "user", content },
        );
      };
      if (calls.length === 0) {
        if (/```(?:py|python)\s/.test(text))
          throw new Unusable(
            "Python in an answer, which Baton would run. A file that Baton exported needs no import",
          );
        messages.push({ role: "assistant", content: text, weight });
        continue;
      }
      const output = calls.map((call) => `${printed(resultOf(call))}\n`).join("");
      const lines = [];
      for (const call of calls) {
        const tool = this.#toolOf(call);
        const keywords = keywordsOf(call, tool);
        lines.push(`print(${await this.#callee(tool, add)}(${keywords}))`);
      }
      this.#observation ??= await this.#run(`print("${MARK}")`);
      const shown = clipMiddle(output, LIMITS.cellOutputCharacters);
      add(
        lines.join("\n"),
        this.#observation.replace(`${MARK}\n`, () => shown),
      );
    }
    return { messages, cells };
  }

  /** A model must not learn to call what it was never shown, so it first searches for such a tool. */
  async #callee(tool: NamedTool, add: (code: string, output: string) => void): Promise<string> {
    const [server = "", bare = ""] = tool.python.split(".");
    const words = `${tool.server} ${tool.tool}`.replace(/[\W_]+/g, " ").trim();
    const lookUps = [
      `search_tools(${literal(words)})`,
      `load_tools(${literal(server)}, ${literal([bare])})`,
    ];
    for (;;) {
      const has = (name: string) => this.#told.some((text) => `\n${text}`.includes(`\n${name}(`));
      const callee = [tool.python, bare].find(has);
      if (callee) return callee;
      const code = lookUps.shift();
      if (!code) throw new Unusable(`a tool that the agent cannot load (${tool.python})`);
      const output = await this.#run(code);
      this.#told.unshift(output);
      add(code, output);
    }
  }
}

function keywordsOf(call: LoggedCall, { parameters, open }: NamedTool): string {
  const keywords = fieldsOf(call.arguments).map(([name, value]) => {
    if (Object.hasOwn(parameters, name)) return `${parameters[name]}=${literal(value)}`;
    if (open) return `**${literal({ [name]: value })}`;
    throw new Unusable("a parameter that its tool does not have");
  });
  return keywords.join(", ");
}

export function outcomeOf({ outcome }: LoggedCall): NonNullable<LoggedCall["outcome"]> {
  if (outcome) return outcome;
  throw new Unusable("a call with no result");
}

/** What Baton would show of a failure depends on the interpreter and on hints that a log lacks. */
function resultOf(call: LoggedCall) {
  const outcome = outcomeOf(call);
  if ("error" in outcome) throw new Unusable("a call that failed");
  return outcome.result;
}
