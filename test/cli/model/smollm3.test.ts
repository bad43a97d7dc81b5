import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import * as fc from "fast-check";
import type { LlamaModel } from "node-llama-cpp";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { convertToGguf, readCheckpoint } from "../../../cli/model/convert/convert.ts";
import { loadModel } from "../../../cli/model/load.ts";
import { promptWriter } from "../../../cli/model/prompt.ts";
import { repr } from "../../../cli/model/python-text.ts";
import { ChatRequest } from "../../../cli/model/request.ts";
import { serveModel } from "../../../cli/model/serve.ts";
import { tokenReader } from "../../../cli/model/token-text.ts";
import { smolLm3 } from "./smollm3.ts";

let model: LlamaModel;
let file: string;
beforeAll(async () => {
  const folder = mkdtempSync(path.join(tmpdir(), "baton-smollm3-"));
  for (const [name, content] of Object.entries(smolLm3())) {
    writeFileSync(path.join(folder, name), content);
  }
  file = path.join(folder, "tiny.gguf");
  await convertToGguf(readCheckpoint(folder), file, 4);
  model = await loadModel(file, () => 1);
  return async () => {
    await model.llama.dispose();
    rmSync(folder, { recursive: true });
  };
}, 120_000);

function promptOf(body: object, now = "2023-11-03"): string {
  const { messages, tools } = ChatRequest.parse(body);
  const tokens = promptWriter(model, now).write(messages, tools ?? []);
  return tokens.map(tokenReader(model)).join("");
}

const system = (content: string) => ({ role: "system", content });
const HELLO = { role: "user", content: "Hello" };
const TOOLS = [{ type: "function", function: { name: "sky", parameters: { strict: true } } }];

describe("a template like SmolLM3's", () => {
  test("gets tools as Python prints them, and calls and results in their tags", () => {
    const call = (id: string) => ({ id, function: { name: "sky", arguments: `{"city":"${id}"}` } });
    const messages = [
      HELLO,
      { role: "assistant", content: "Wait.\n", tool_calls: [call("Oslo"), call("Rome")] },
      { role: "tool", tool_call_id: "Rome", content: "Sun" },
      { role: "tool", tool_call_id: "Oslo", content: "Snow" },
    ];
    expect(promptOf({ messages, tools: TOOLS })).toBe(`03 November 2023, direct

{'type': 'function', 'function': {'name': 'sky', 'parameters': {'strict': True}}}
[user] Hello
[assistant] Wait.
<tool_call>
{"name": "sky", "arguments": {"city": "Oslo"}}
</tool_call>
<tool_call>
{"name": "sky", "arguments": {"city": "Rome"}}
</tool_call>
[tool] <tool_response>
Snow
</tool_response>
<tool_response>
Sun
</tool_response>
`);
  });

  test("obeys no switch in a system message, and loses none of its text", () => {
    const text = "GET /thinking, /no_think, /system_override and /th/thinkink";
    const messages = [system(text), system("/think"), HELLO, system("Be brief.")];
    expect(promptOf({ messages })).toBe(
      `03 November 2023, direct\n${text}\n\n/think\n[user] Hello\n[user] Be brief.\n`,
    );
  });

  test("prints the day that `now` spells, in any zone", () => {
    const body = { messages: [HELLO] };
    expect(promptOf(body, "2024-02-29T23:30:00-08:00")).toMatch(/^29 February 2024,/);
    expect(() => promptOf(body, "yesterday")).toThrow("give a time such as");
  });
});

test.each([
  [[null, false, 3, -1.5, 0.00001, 1.5e-7, {}], "[None, False, 3, -1.5, 1e-05, 1.5e-07, {}]"],
  [["it's", '"so"', `it's "so"`], String.raw`["it's", '"so"', 'it\'s "so"']`],
  ["\\ \n\t\0\u00a0\u200b\u{e0001}é🍵", String.raw`'\\ \n\t\x00\xa0\u200b\U000e0001é🍵'`],
])("%j is printed as Python prints it", (value, printed) => {
  expect(repr(value)).toBe(printed);
});

test("tokens are read back as the very text that they spell", () => {
  const piece = fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.constantFrom(" ./a", " != ", " 's ", "\n\t", "<code>", "</think>", "<tool_call>"),
  );
  const texts = fc.property(fc.array(piece), (pieces) => {
    const text = pieces.join("");
    expect(model.tokenize(text).map(tokenReader(model)).join("")).toBe(text);
  });
  fc.assert(texts, { seed: 1 });
});

test("a converted SmolLM3 takes tools, and its replies keep their tags and spaces", async () => {
  const { endpoint, close } = await serveModel({ model: file, threads: 1 });
  onTestFinished(close);
  const ask = async (body: object) => {
    const response = await fetch(`${endpoint.base_url}/chat/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${endpoint.api_key}` },
      body: JSON.stringify({ messages: [HELLO], ...body }),
    });
    expect(response.status).toBe(200);
    return (await response.json()).choices[0].message.content;
  };
  const text = "<think></think><code>ls ./a . .</code>";
  expect(await ask({ grammar: `root ::= "${text}"` })).toBe(text);
  expect(await ask({ tools: TOOLS, tool_choice: "required", max_tokens: 11 })).toMatch(
    /^<tool_call>/,
  );
});
