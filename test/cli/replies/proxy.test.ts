import { appendFileSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { type Exchange, keepReplies, type ProxyOptions } from "../../../cli/replies/proxy.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { scratch } from "../scratch.ts";

const user = (content: string) => ({ role: "user", content });

async function setUp(script: Parameters<typeof startScriptedModel>[0]) {
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  const file = path.join(scratch(), "replies.jsonl");
  const starts: string[] = [];
  const start = async () => {
    starts.push("started");
    return { base_url: model.url, constrained_decoding: "llama.cpp" as const };
  };
  async function open(options: Partial<ProxyOptions> = {}) {
    const exchanges: Promise<Exchange | undefined>[] = [];
    const proxy = await keepReplies({
      file,
      start,
      onRequest: (one) => exchanges.push(one),
      ...options,
    });
    onTestFinished(proxy.close);
    const send = (body: object, signal?: AbortSignal) =>
      fetch(`${proxy.address.base_url}/chat/completions`, {
        method: "POST",
        headers: { authorization: `Bearer ${proxy.address.api_key}` },
        body: JSON.stringify({
          model: "scripted",
          stream: true,
          messages: [user("a secret")],
          ...body,
        }),
        signal,
      });
    const ask = async (body = {}) =>
      (await (await send(body)).text()).replace(/chatcmpl-[\w-]+/g, "");
    async function hangUpAt(word: string) {
      const caller = new AbortController();
      const reader = (await send({}, caller.signal)).body
        ?.pipeThrough(new TextDecoderStream())
        .getReader();
      for (let text = ""; !text.includes(word); ) text += (await reader?.read())?.value;
      caller.abort();
      return exchanges.at(-1);
    }
    return { send, ask, hangUpAt, exchanges };
  }
  return { model, file, starts, open };
}

test("a kept reply is sent again in one piece, without starting the model or keeping the request", async () => {
  const reply = { chunks: ["Hel", "lo"], tool_calls: [{ name: "add", arguments: { a: 1 } }] };
  const { model, file, starts, open } = await setUp([reply]);
  const [first, second] = [await open(), await open()];
  const real = await first.ask();
  expect(real).toMatch(/"Hel".*"lo".*"add".*"tool_calls".*prompt_tokens.*\[DONE\]/s);
  const again = await second.ask();
  expect(again).toMatch(
    /"Hello".*"add"[^\n]*"finish_reason":"tool_calls".*prompt_tokens.*\[DONE\]/s,
  );
  expect(again.match(/call_\w+/)?.[0]).toBe(real.match(/call_\w+/)?.[0]);
  expect(await second.exchanges[0]).toMatchObject({
    replayed: true,
    reply: (await first.exchanges[0])?.reply,
  });
  expect([model.requests.length, starts.length]).toEqual([1, 1]);
  expect(readFileSync(file, "utf8")).not.toContain("secret");
});

test("the model, the text and the setting tell requests apart, and the ids of tool calls do not", async () => {
  const { model, open } = await setUp(["Done."]);
  const { ask } = await open();
  const withId = (id: string) => ({
    messages: [
      {
        role: "assistant",
        content: "",
        tool_calls: [{ id, function: { name: "add", arguments: "{}" } }],
      },
      { role: "tool", tool_call_id: id, content: "3" },
    ],
  });
  await ask(withId("call_1"));
  await ask(withId("call_2"));
  expect(model.requests).toHaveLength(1);
  await ask();
  await ask({ model: "other" });
  await ask({ messages: [user("other")] });
  await (await open({ setting: "tomorrow" })).ask();
  expect(model.requests).toHaveLength(5);
});

test("a reply serves any cap that it fits, and one that reached its cap serves only that cap", async () => {
  const usage = (completion_tokens: number) => ({ prompt_tokens: 1, completion_tokens });
  const { model, open } = await setUp([
    { content: "cut", finish_reason: "length", usage: usage(5) },
    { content: "whole", usage: usage(10) },
  ]);
  const { ask } = await open();
  expect(await ask({ max_tokens: 5 })).toContain("cut");
  expect(await ask({ max_tokens: 100 })).toContain("whole");
  expect(await ask({ max_tokens: 50 })).toContain("whole");
  expect(await ask({ max_tokens: 5 })).toContain("cut");
  expect(model.requests).toHaveLength(2);
});

test("a reply that was hung up on replays, until a caller wants the rest", async () => {
  const endless = { chunks: ["one", "two", ...Array(500).fill("more")], delayMs: 10 };
  const { model, open } = await setUp([endless, "All of it."]);
  const real = await (await open()).hangUpAt("two");
  expect(real?.reply.finish).toBeNull();
  expect(await (await open()).hangUpAt("two")).toMatchObject({
    replayed: true,
    reply: real?.reply,
  });
  expect(model.requests).toHaveLength(1);

  const patient = await open({ hangUpMs: 1 });
  expect(await patient.ask()).not.toContain("[DONE]");
  expect(await patient.ask()).toContain("All of it.");
  expect(await (await open({ start: undefined })).ask()).toContain("All of it.");
});

test("what the model read is kept, even for a reply that was hung up on", async () => {
  const { open } = await setUp((request, _, response) => {
    const send = (data: object) => response.write(`data: ${JSON.stringify(data)}\n\n`);
    if (request.return_progress) send({ prompt_progress: { total: 90, cache: 70 } });
    send({ choices: [{ delta: { content: "one" } }] });
    return undefined;
  });
  expect((await (await open()).hangUpAt("one"))?.reply.usage).toEqual({
    prompt_tokens: 90,
    prompt_tokens_details: { cached_tokens: 70 },
  });
});

test("a folder, or a file of something else, is refused before any reply is paid for", async () => {
  const folder = scratch({ "tasks.jsonl": '{"input": "Hello"}\n' });
  const { open } = await setUp([]);
  await expect(open({ file: folder })).rejects.toThrow("Cannot keep replies in");
  await expect(open({ file: path.join(folder, "tasks.jsonl") })).rejects.toThrow(
    "Name another file",
  );
});

test("errors and broken streams are passed on and not kept", async () => {
  const { open } = await setUp([
    { status: 503 },
    { content: "Half", finish_reason: null },
    "Whole",
  ]);
  const { send, ask } = await open();
  expect((await send({})).status).toBe(503);
  expect(await ask()).not.toContain("[DONE]");
  expect(await ask()).toContain("Whole");
});

test("an error that quotes the real endpoint's key is passed on without it", async () => {
  const error = { message: "Neither sk-real-key nor url-token is known." };
  const { model, open } = await setUp((_, at, response) => {
    if (at === 0) return { status: 401, body: { error } };
    return void response.end(`data: ${JSON.stringify({ error })}\n\n`);
  });
  const upstream = { base_url: `${model.url}?token=url-token`, api_key: "sk-real-key" };
  const { ask } = await open({ start: async () => upstream });
  for (const reply of [await ask(), await ask()]) {
    expect(JSON.parse(reply.replace("data: ", ""))).toEqual({
      error: { message: "Neither [redacted] nor [redacted] is known." },
    });
  }
  expect(model.headers[0]?.authorization).toBe("Bearer sk-real-key");
});

test("without a model, a new request is refused, and the copy has only the replies used", async () => {
  const { file, open } = await setUp(["Unused", "Used"]);
  const { ask } = await open();
  await ask({ model: "old" });
  appendFileSync(file, '{"hash": "cut short by a cra');
  await ask();

  const copyTo = `${file}.used`;
  const replay = await open({ start: undefined, copyTo });
  expect(await replay.ask()).toBe(await replay.ask());
  const refused = await replay.send({ model: "new" });
  expect([refused.status, await refused.text()]).toEqual([
    400,
    expect.stringContaining("has no reply"),
  ]);
  expect(JSON.parse(readFileSync(copyTo, "utf8")).pieces).toEqual(["Used"]);
});

test("a kept reply has the probabilities of its tokens", async () => {
  const { open } = await setUp([{ content: "Yes", candidates: { Yes: 1 } }]);
  for (const options of [{}, { start: undefined }]) {
    const { ask } = await open(options);
    expect(await ask({ logprobs: true })).toContain('"top_logprobs":[{"token":"Yes","logprob":0}]');
  }
});
