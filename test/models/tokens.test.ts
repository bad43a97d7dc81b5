import { expect, test } from "vitest";
import { EndpointConfig } from "../../src/api/endpoints.ts";
import { costOf, estimateTokens, outputCap } from "../../src/models/tokens.ts";

const endpoint = (fields = {}) =>
  EndpointConfig.parse({ base_url: "http://127.0.0.1/v1", model: "m", ...fields });

test("prose is estimated at three to four characters a token", () => {
  const prose = "The ferry left the harbour at dawn, and nobody on the quay waved. ".repeat(20);
  expect(prose.length / estimateTokens(prose)).toBeGreaterThan(3);
  expect(prose.length / estimateTokens(prose)).toBeLessThan(4);
});

test.each(["明天奥斯陆会下雨吗", "20261225133000"])(
  "%s is at least a token a character",
  (text) => {
    expect(estimateTokens(text)).toBeGreaterThanOrEqual(text.length);
  },
);

test("a conversation's estimate counts its framing and its tool calls", () => {
  const call = { id: "a", name: "f", arguments: JSON.stringify({ text: "word ".repeat(100) }) };
  expect(estimateTokens([{ role: "user", content: "" }])).toBeGreaterThan(0);
  expect(estimateTokens([{ role: "assistant", content: "", tool_calls: [call] }])).toBeGreaterThan(
    100,
  );
});

test("the cap is the endpoint's own, else a quarter of its context up to 4,096", () => {
  expect(outputCap(endpoint())).toBe(4096);
  expect(outputCap(endpoint({ context_tokens: 4096 }))).toBe(1024);
  expect(outputCap(endpoint({ max_output_tokens: 9000 }))).toBe(9000);
  expect(outputCap(endpoint({ parameters: { max_tokens: 77 } }))).toBe(77);
});

test("prices are dollars per million tokens", () => {
  const usage = { input_tokens: 2_000_000, output_tokens: 500_000 };
  expect(costOf(endpoint({ price: { input: 1, output: 4 } }), usage)).toBe(4);
  expect(costOf(endpoint(), usage)).toBe(0);
});
