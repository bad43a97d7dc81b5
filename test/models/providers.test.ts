import { expect, test } from "vitest";
import { batonForFile, conversationOf, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();

const replies = ({ messages }) => messages.filter(({ role }) => role === "assistant");
const isBlank = ({ content, tool_calls }) => !tool_calls && !content.trim();

/** What each provider refuses, in its own words. */
const REFUSALS = {
  Mistral: ({ messages }) =>
    messages.some(isBlank) &&
    "Assistant message must have either content or tool_calls, but not none.",
  "gpt-5.6": ({ tools, reasoning_effort }) =>
    tools &&
    reasoning_effort !== "none" &&
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.",
  DeepSeek: (request) =>
    request.tools &&
    replies(request).some((reply) => reply.reasoning_content === undefined) &&
    "The `reasoning_content` in the thinking mode must be passed back to the API.",
  Kimi(request) {
    if (request.messages.some(({ content }) => content === "")) return "text content is empty";
    return (
      replies(request).some((reply) => reply.tool_calls && !reply.reasoning_content) &&
      "thinking is enabled but reasoning_content is missing in assistant tool call message at index 2"
    );
  },
};

/** A scripted model that gives these replies in turn, to the requests that the provider would take. */
function scriptedAs(provider, turns) {
  return (request) => {
    const content = REFUSALS[provider](request);
    return content ? { status: 400, content } : turns.shift();
  };
}

test("after an empty reply, a session goes on with an endpoint that refuses empty messages", async () => {
  const script = scriptedAs("Mistral", ["", "One.", " \n", "Two.", "Three."]);
  const { session } = await setUpAgent(baton, { script });
  const runs = [await session.run(), await session.run(), await session.run()];
  expect(runs.map(({ output }) => output)).toEqual(["One.", "Two.", "Three."]);
});

test.each(Object.keys(REFUSALS))(
  "native calls work with %s's rules, and no settings",
  async (provider) => {
    const script = scriptedAs(provider, [
      {
        chunks: [{ reasoning_content: "Look." }],
        tool_calls: [{ name: "shop__notes", arguments: {} }],
      },
      { chunks: [{ reasoning_content: "Say so." }, "There are none."] },
      { tool_calls: [{ name: "shop__notes", arguments: {} }] },
      "Still none.",
    ]);
    const { session, model, mcp } = await setUpAgent(baton, {
      script,
      servers: {
        shop: [{ name: "notes", annotations: { readOnlyHint: true }, handler: () => "" }],
      },
      agent: { calling: "json" },
    });
    const runs = [await session.run("Read the notes."), await session.run("Read the notes again.")];
    expect(runs.map((run) => run.error ?? run.output)).toEqual(["There are none.", "Still none."]);
    if (provider === "DeepSeek") {
      const messages = conversationOf(model.requests.at(-1));
      const sent = replies({ messages }).map((reply) => reply.reasoning_content);
      expect(sent).toEqual(["Look.", "Say so.", " "]);
    }
    const headers = [...model.headers, ...mcp.shop.requests.map((request) => request.headers)];
    expect(new Set(headers.map((one) => one["user-agent"]))).toEqual(new Set(["Baton"]));
  },
);
