// @module-tag slow
import OpenAI from "openai";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type EmbeddingsServer, serveEmbeddings } from "../../../cli/model/embeddings.ts";

let server: EmbeddingsServer;
beforeAll(async () => {
  server = await serveEmbeddings({ threads: 1 });
}, 600_000);
afterAll(() => server?.close());

function post(body: object, key = server.endpoint.api_key) {
  return fetch(`${server.endpoint.base_url}/embeddings`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify(body),
  });
}

const embed = async (input: string | string[]): Promise<number[][]> =>
  (await (await post({ input })).json()).data.map(({ embedding }) => embedding);
const dot = (a: number[], b: number[]) => a.reduce((sum, value, i) => sum + value * b[i], 0);

test("a vector is that of the model's ONNX copy", async () => {
  const [vector] = await embed("Send an email to Dmitri");
  expect(vector).toHaveLength(384);
  expect(dot(vector, vector)).toBeCloseTo(1, 5);
  for (const [i, value] of [-0.0445, -0.0234, -0.0113, 0.0103, 0.034, -0.0258].entries()) {
    expect(vector[i]).toBeCloseTo(value, 2);
  }
});

test("texts come back in order, nearer by meaning and untouched by their neighbours", async () => {
  const texts = ["Will it rain?", "Delete a file", "Get the weather forecast"];
  const [rain, file, weather] = await embed(texts);
  expect(dot(rain, weather)).toBeGreaterThan(dot(rain, file) + 0.3);
  expect(await embed(texts[2])).toEqual([weather]);
});

test("OpenAI's client, which asks for base64, reads the same vector", async () => {
  const { base_url, api_key, model } = server.endpoint;
  const client = new OpenAI({ baseURL: base_url, apiKey: api_key });
  const { data, usage } = await client.embeddings.create({ model, input: "tea" });
  expect([[...data[0].embedding]]).toEqual(await embed("tea"));
  expect(usage.prompt_tokens).toBe(3);
});

test("a long text is cut to the window, and an empty one has a vector too", async () => {
  const start = "tea ".repeat(254);
  const [whole, cut, empty] = await embed([start, start + "coffee ".repeat(50_000), ""]);
  expect(cut).toEqual(whole);
  expect(dot(empty, empty)).toBeCloseTo(1, 5);
});

test.each([
  ["give a text or a list of texts", {}],
  ["at least one", { input: [] }],
  ["not tokens", { input: [1, 2] }],
  ["at most 2048", { input: Array(2049).fill("a") }],
  ["one size", { input: "a", dimensions: 64 }],
])("a bad request is refused: %s", async (cause, body) => {
  const response = await post(body);
  expect(response.status).toBe(400);
  expect((await response.json()).error.message).toContain(cause);
});

test("a request without the key is refused", async () => {
  expect((await post({ input: "a" }, "other")).status).toBe(401);
});

test("closing another model in the process leaves this one working", async () => {
  const before = await embed("tea");
  await (await serveEmbeddings({ threads: 1 })).close();
  expect(await embed("tea")).toEqual(before);
});
