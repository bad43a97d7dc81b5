import path from "node:path";
import { expect, test } from "vitest";
import { isMessage, readLog } from "../../../cli/logs/formats.ts";
import { itemsIn } from "../../../cli/logs/log-file.ts";
import { asNativeCalls } from "../../../cli/logs/rendering.ts";
import { scratch } from "../scratch.ts";

const ask = { role: "user", content: "Find Ann." };
const input = { name: "Ann" };
const [args, found] = [JSON.stringify(input), '{"id": 7}'];
const text = (value, type = "text") => ({ type, text: value });
const call = { id: "c", type: "function", function: { name: "find", arguments: args } };
const chat = [
  { role: "system", content: "Be brief." },
  ask,
  { role: "assistant", content: null, tool_calls: [call] },
  { role: "tool", tool_call_id: "c", content: found },
  { role: "assistant", content: "She is 7." },
];
const sdk = { toolCallId: "c", toolName: "find" };

test.each(
  Object.entries({
    "Chat Completions": chat,
    "a request and its response": {
      request: { messages: chat.slice(0, -1) },
      response: { choices: [{ message: chat.at(-1) }] },
    },
    Responses: {
      instructions: "Be brief.",
      input: [
        { type: "message", role: "user", content: [text("Find Ann.", "input_text")] },
        { type: "reasoning", summary: [] },
        { type: "function_call", call_id: "c", name: "find", arguments: args },
        { type: "function_call_output", call_id: "c", output: found },
      ],
      output: [{ type: "message", role: "assistant", content: [text("She is 7.", "output_text")] }],
    },
    Anthropic: {
      system: [text("Be brief.")],
      messages: [
        ask,
        {
          role: "assistant",
          content: [{ type: "thinking" }, { type: "tool_use", id: "c", name: "find", input }],
        },
        {
          role: "user",
          content: [{ type: "tool_result", tool_use_id: "c", content: [text(found)] }],
        },
        { role: "assistant", content: [text("She is 7.")] },
      ],
    },
    "the AI SDK's model messages": chat
      .with(2, {
        role: "assistant",
        content: [{ type: "tool-call", ...sdk, input }],
      })
      .with(3, {
        role: "tool",
        content: [{ type: "tool-result", ...sdk, output: { type: "json", value: { id: 7 } } }],
      }),
    "the AI SDK's UI messages": [
      { role: "system", parts: [text("Be brief.")] },
      { role: "user", parts: [text("Find Ann.")] },
      {
        role: "assistant",
        parts: [
          { type: "step-start" },
          {
            type: "tool-find",
            toolCallId: "c",
            state: "output-available",
            input,
            output: { id: 7 },
          },
          text("She is 7."),
        ],
      },
    ],
  }),
)("%s is read as the same log", (_, log) => {
  const calls = [{ id: "c", name: "find", arguments: input, outcome: { result: { id: 7 } } }];
  const steps = [
    { text: "", calls },
    { text: "She is 7.", calls: [] },
  ];
  expect(readLog(log)).toMatchObject({
    system: "Be brief.",
    exchanges: [{ input: "Find Ann.", steps }],
  });
});

test("a log with an image is not passed off as text", () => {
  const messages = chat.with(1, { role: "user", content: [text("Who?"), { type: "image_url" }] });
  expect(() => readLog(messages)).toThrow("image_url");
});

test.each([
  [{ messages: chat, metadata: { user_id: "ann" } }, "ann"],
  [{ request: { messages: chat, safety_identifier: "ann" }, user: null }, "ann"],
  [{ messages: chat, userId: 7 }, "7"],
  [chat.with(1, { ...ask, user_id: "ann" }), "ann"],
  [{ messages: chat, user: "" }, null],
  [{ input: "Find Ann.", output: "She is 7." }, null],
])("a log's end user is found wherever its system puts that: %#", (log, user) => {
  expect(readLog(log).user).toBe(user);
});

test("rows of several conversations are not joined, and a reply that was cut off is no answer", () => {
  const rows = [1, 2].flatMap((id) => chat.map((row) => ({ ...row, conversation_id: id })));
  expect(() => readLog(rows)).toThrow("several conversations");
  const choices = [{ message: chat.at(-1), finish_reason: "length" }];
  expect(() => readLog({ messages: chat.slice(0, -1), choices })).toThrow("cut off");
});

test("a reply of weight 0 is still not to be learnt", () => {
  const log = readLog(chat.with(2, { ...chat[2], weight: 0 }));
  const [{ messages }] = asNativeCalls(log, () => ({ function: { name: "find" } })).exchanges;
  expect(messages.map(({ weight }) => weight)).toEqual([undefined, 0, undefined, undefined]);
});

const logsIn = async (content) => {
  const file = path.join(scratch({ logs: content }), "logs");
  return (await Array.fromAsync(itemsIn(file, isMessage))).map(({ value }) => readLog(value));
};

test("a file gives the same logs however it is laid out", async () => {
  const long = chat.with(1, { role: "user", content: '"]}\\é'.repeat(30_000) });
  const logs = [chat, long];
  const lines = (each) => logs.map((log) => JSON.stringify(each(log)));
  for (const content of [
    `\ufeff${lines((messages) => ({ messages })).join("\r\n\r\n")}\r\n`,
    lines((messages) => messages).join("\n"),
    JSON.stringify(logs, null, 2),
    JSON.stringify(logs.map((messages) => ({ messages }))),
  ]) {
    expect(await logsIn(content)).toEqual(logs.map(readLog));
  }
  await expect(logsIn(`${JSON.stringify(chat)}\n{"messages": [`)).rejects.toThrow("line 2");
});
