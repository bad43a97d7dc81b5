import { afterAll, expect, test } from "vitest";
import { LIMITS } from "../../src/api/limits.ts";
import { startBaton } from "../support/baton.ts";

const baton = await startBaton();
const tenant = await baton.createTenant();
afterAll(baton.close);

const ENDPOINT = { base_url: "https://example.com/v1", model: "m" };
const TEXT = JSON.stringify(ENDPOINT);
const put = (body, headers?) => tenant.put("/v1/endpoints/e", body, headers);

test("a body may be as large as the limit", async () => {
  expect((await put(TEXT.padEnd(LIMITS.requestBytes))).status).toBe(200);
  expect(await put(TEXT.padEnd(LIMITS.requestBytes + 1))).toMatchObject({
    status: 413,
    body: { error: { code: "too_large" } },
  });
});

test("a body far past the limit is refused with a reply, with or without a length", async () => {
  const bytes = Buffer.alloc(5 * LIMITS.requestBytes, " ");
  for (const body of [bytes, new Blob([bytes]).stream(), bytes, bytes]) {
    const headers = { authorization: `Bearer ${tenant.key}` };
    const response = await fetch(`${baton.url}/v1/endpoints/e`, {
      method: "PUT",
      headers,
      body,
      duplex: "half",
    });
    expect((await response.json()).error.code).toBe("too_large");
  }
});

test("a body may nest as deep as the limit", async () => {
  const nested = (depth) =>
    TEXT.replace("}", `,"parameters":{"a":${"[".repeat(depth - 2)}${"]".repeat(depth - 2)}}}`);
  expect((await put(nested(LIMITS.jsonDepth))).status).toBe(200);
  for (const depth of [LIMITS.jsonDepth + 1, 1_000_000]) {
    expect((await put(nested(depth))).body.error.message).toContain("128 levels");
  }
});

test("JSON is read whatever its content type, and after a byte order mark", async () => {
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  expect((await put(`\uFEFF${TEXT}\r\n`, headers)).body).toMatchObject(ENDPOINT);
});

test.each([
  ["endpoints", "", "base_url: this is missing"],
  ["endpoints", '{"api_key": hush}', "is not JSON"],
  ["endpoints", '{"a": 1,\n}', "line 2 column 1"],
  ["endpoints", Buffer.from(`\uFEFF${TEXT}`, "utf16le"), "UTF-8"],
  ["endpoints", [], "The body: Invalid input: expected object"],
  ["endpoints", { ...ENDPOINT, apiKey: "hush" }, 'no field "apiKey"'],
  ["endpoints", { ...ENDPOINT, base_url: "example.com" }, "base_url: give a full http"],
  ["endpoints", { ...ENDPOINT, price: { input: -1, output: 1 } }, "price.input: give at least 0."],
  ["endpoints", { ...ENDPOINT, fallback: "backup" }, /^fallback: [^;]*expected array[^;]*$/],
  ["endpoints", { ...ENDPOINT, fallback: [..."abcdef"] }, "fallback: give at most 5 items."],
  ["endpoints", { ...ENDPOINT, model: "" }, "model: give at least 1 character."],
  ["endpoints", { ...ENDPOINT, protocol: "hush" }, 'protocol: give one of "openai", "anthropic"'],
  ["agents", { model: "e" }, /^kind: .*tools.*conductor/],
  [
    "agents",
    { kind: "conductor", model: "e", workers: [{ agent: 1 }] },
    /^workers\[0\].*agent.*string/,
  ],
])("PUT to %s of %j says %s", async (kind, body, words) => {
  const { status, body: reply } = await tenant.put(`/v1/${kind}/a`, body);
  expect([status, reply.error.code]).toEqual([400, "invalid_request"]);
  expect(reply.error.message).toMatch(words);
  expect(reply.error.message).not.toContain("hush");
});

test.each([
  [`/v1/agents/${"a".repeat(128)}`, 404, "no agent"],
  [`/v1/agents/${"a".repeat(129)}`, 400, "name in the path"],
  ["/v1/servers/a%2Fb", 400, "other than /"],
  ["/v1/agents?limit=1001", 400, "limit"],
  ["/v1/agents?limit=ten", 400, "limit"],
  ["/v1/sessions?after=x", 400, "after"],
  ["/v1/tools", 400, "query: this is missing"],
  ["/v1/tools?query=a&limit=101", 400, "limit"],
  ["/v1/usage?from=2027-02-30", 400, "YYYY-MM-DD"],
  ["/v1/nothing", 404, "no route GET /v1/nothing"],
  ["/no/such/page", 404, "no route"],
])("GET %s is a %i that says %s", async (route, status, words) => {
  expect(await tenant.get(route)).toMatchObject({
    status,
    body: { error: { message: expect.stringContaining(words) } },
  });
});

test("the largest page sizes, and any cursor of usage, are taken", async () => {
  for (const route of [
    "/v1/agents?limit=1000",
    "/v1/tools?query=a&limit=100",
    "/v1/usage?after=a/b/c/d",
  ]) {
    expect(await tenant.get(route)).toMatchObject({ status: 200, body: { data: [] } });
  }
});
