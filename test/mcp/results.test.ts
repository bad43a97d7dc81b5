import { expect, test } from "vitest";
import { LIMITS } from "../../src/api/limits.ts";
import { valueIn } from "../../src/mcp/results.ts";
import { stream } from "../support/mcp-server.ts";
import { mock, on } from "./client.ts";

const text = (value: string) => ({ type: "text", text: value });
const image = { type: "image", data: "aGk=", mimeType: "image/png" };
const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
const TOO_LARGE = {
  kind: "too_large",
  message: expect.stringContaining("was made, but its result is over the limit of 4 MB"),
};

async function answering(result: string) {
  const respond = ({ body }, response) => response.end(`{"id":${body.id},"result":${result}}`);
  return (await mock({ intercept: on("tools/call", respond) })).call("echo");
}

test.each([
  [{ content: [text('{ "n": 1.0 }')], structuredContent: { n: 1 } }, { n: 1 }],
  [{ content: [text("false")], structuredContent: false }, false],
  [{ content: [text("3.10")], structuredContent: { content: "3.10" } }, { content: "3.10" }],
  [
    { content: [text("a"), image], structuredContent: { all: ["a", image] } },
    { all: ["a", image] },
  ],
  [{ structuredContent: { result: null }, _meta: { fastmcp: { wrap_result: true } } }, null],
  [{ structuredContent: { result: [1] } }, { result: [1] }],
  [{ content: [text('{"n":1}')], structuredContent: null }, { n: 1 }],
  [{ content: [text("007 reporting")] }, "007 reporting"],
  [{ content: [] }, null],
  [{ content: [text("1"), text("two"), { ...image, annotations: {} }] }, [1, "two", image]],
  [
    { content: [{ type: "resource", resource: { uri: "file:///a", text: "hi", _meta: {} } }] },
    { type: "resource", uri: "file:///a", text: "hi" },
  ],
  [
    { content: [{ type: "resource_link", uri: "file:///a", name: "a" }] },
    { type: "resource_link", uri: "file:///a", name: "a" },
  ],
])("the result %j has the value %j", (result, value) => {
  expect(valueIn(result, 0)).toEqual({ value });
});

test.each(["3.10", "8361e42", "12345678901234567.89", "9007199254740993", "-0", "1e-7", "42\n"])(
  "the text %j stays text, since no number prints as it does",
  (sent) => expect(valueIn({ content: [text(sent)] }, 0)).toEqual({ value: sent }),
);

test.each(["42", "-7", "19.9", "20.0"])("the text %j is that number", (sent) => {
  expect(JSON.stringify(valueIn({ content: [text(sent)] }, 0).value)).toBe(sent);
});

test("what the blocks say besides the structure is kept", () => {
  const content = [text('{"n":1}'), text("The report."), image];
  expect(valueIn({ content, structuredContent: { n: 1 } }, 0)).toEqual({
    value: { n: 1 },
    content: ["The report.", image],
  });
});

test("a result nests up to the limit; past it, text stays text and structure is refused", async () => {
  const [deepest, deeper] = [nested(LIMITS.jsonDepth), nested(LIMITS.jsonDepth + 1)];
  expect(await answering(`{"structuredContent":${deepest}}`)).toMatchObject({ kind: "value" });
  expect(await answering(`{"structuredContent":${deeper}}`)).toMatchObject({ kind: "too_large" });
  expect(valueIn({ content: [text(deeper)] }, 0).value).toBe(deeper);
});

test("a result's size is counted in bytes, once, though it is sent twice", async () => {
  const handler = ({ unit, count }) => ({
    content: [text(unit.repeat(count))],
    structuredContent: unit.repeat(count),
  });
  const { call } = await mock({ tools: [{ name: "repeat", handler }] });
  const repeat = (unit: string, count: number) => call("repeat", { unit, count });
  expect((await repeat("a", LIMITS.toolResultBytes)).value).toHaveLength(LIMITS.toolResultBytes);
  expect(await repeat("a", LIMITS.toolResultBytes + 1)).toEqual(TOO_LARGE);
  expect((await repeat("雨", 900_000)).value).toHaveLength(900_000);
  expect(await repeat("雨", 1_400_000)).toEqual(TOO_LARGE);
});

test.each(["application/json", "text/event-stream"])("%s without end is cut off", async (type) => {
  const respond = (_, response) => {
    const more = () => response.write("a".repeat(1 << 20));
    response.writeHead(200, { "content-type": type }).on("drain", more).write("data: ");
    more();
  };
  expect(await (await mock({ intercept: on("tools/call", respond) })).call("echo")).toEqual(
    TOO_LARGE,
  );
});

test("an answer is taken from a stream that stays open, among other events", async () => {
  const respond = ({ body }, response) => {
    stream(response, { id: 999, result: {} }).write("data: not JSON\n\ndata:\n\n");
    stream(response, { id: body.id, result: { content: [text("7")] } });
  };
  const { call } = await mock({ intercept: on("tools/call", respond) });
  expect(await call("echo")).toEqual({ kind: "value", value: 7 });
});
