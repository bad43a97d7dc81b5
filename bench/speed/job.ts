import { startMcpServer } from "../../test/support/mcp-server.ts";
import {
  type ModelRequest,
  type ScriptedReply,
  startScriptedModel,
} from "../../test/support/scripted-model.ts";
import { syntheticCatalog } from "../catalogs.ts";
import { ADD, python } from "../rig.ts";

// The job that every side does: 3 model turns, of which the first two each make 5 tool calls.

export const TASK = "Add up the numbers.";
const TURNS = 3;
const CALLS = 10;

const WORDS = Array.from({ length: 20 }, (_, at) => (at < 19 ? "word " : "FINAL"));
export const ANSWER = WORDS.join("");

/** `step` differs from cell to cell, since variables that have not changed are not stored again. */
const cell = (step: number) =>
  python(`step = ${step}
total = 0
for a in range(5):
    total += svc.add(a=a, b=1)["sum"]
print(f"total={total}")`);
const SCRIPT = `async () => {
  let total = 0;
  for (let a = 0; a < 5; a++) total += (await svc.add({ a, b: 1 })).sum;
  return "total=" + total;
}`;

/** Code twice, and then the answer if both gave the right total. Only the peer offers tools. */
export function script({ messages, tools, turn }: ModelRequest): string | ScriptedReply {
  // The floor runs no code and keeps no conversation, so it says which turn it is at.
  if (typeof turn === "number") return turn < TURNS - 1 ? cell(turn) : { chunks: WORDS };
  const outputs = messages
    .slice(messages.findLastIndex(({ content }) => content?.includes(TASK)) + 1)
    .filter(({ role }) => role !== "assistant");
  const wrong = outputs.find(({ content }) => !/total=15\b/.test(content));
  if (wrong) return `The code went wrong: ${wrong.content}`;
  if (outputs.length === TURNS - 1) return { chunks: WORDS };
  if (!tools) return cell(messages.length);
  return { tool_calls: [{ name: "codemode", arguments: { code: SCRIPT } }] };
}

/** The scripted model, and one MCP server with `toolCount` tools. All sides share them. */
export async function startMocks(toolCount = 1000) {
  const others = syntheticCatalog(toolCount - 1, toolCount - 1).flatMap(({ tools }) => tools);
  const server = await startMcpServer({ tools: [ADD, ...others], revision: "2026" });
  const model = await startScriptedModel(script);
  return {
    modelUrl: model.url,
    serverUrl: server.url,
    /** Throws unless `work` makes exactly the turns and calls of that many runs. */
    async expecting<Result>(runs: number, work: () => Promise<Result>): Promise<Result> {
      // Emptied, so that this process does not slow down as the benchmark goes on.
      for (const log of [model.requests, model.headers, server.requests, server.calls]) {
        log.length = 0;
      }
      const result = await work();
      const [turns, calls] = [model.requests.length, server.calls.length];
      if (turns !== runs * TURNS || calls !== runs * CALLS) {
        throw new Error(`${runs} runs made ${turns} turns and ${calls} calls.`);
      }
      return result;
    },
    async close(): Promise<void> {
      await Promise.all([model.close(), server.close()]);
    },
  };
}

export type Mocks = Awaited<ReturnType<typeof startMocks>>;

export async function* withMocks<Item>(
  use: (mocks: Mocks) => AsyncIterable<Item>,
  toolCount?: number,
): AsyncGenerator<Item> {
  const mocks = await startMocks(toolCount);
  try {
    yield* use(mocks);
  } finally {
    await mocks.close();
  }
}
