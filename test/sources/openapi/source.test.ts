import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseExact } from "../../../src/api/exact-json.ts";
import { openapi } from "../../../src/sources/openapi/source.ts";
import { guardedFetch } from "../../../src/tenants/security/outbound.ts";
import { content, documentOf, json, object, parameter, ref, startApi } from "./api.ts";

const KEY = "sk_test_0123456789abcdef";
const [string, integer] = [{ type: "string" }, { type: "integer" }];

/** Lists a document through the source's own interface. Nothing is sent until a tool is called. */
async function open(document, fields = {}) {
  const config = openapi.config.parse({
    openapi: document,
    base_url: "http://127.0.0.1/v1",
    ...fields,
  });
  const server = {
    ...openapi.secrets(config),
    name: "shop",
    timeout_seconds: config.timeout_seconds,
  };
  const fetch = guardedFetch({ local: true });
  const listing = await openapi.list(server, { fetch, config, checkUrl() {} });
  const tools = Object.fromEntries(
    JSON.parse(JSON.stringify(listing.tools)).map((t) => [t.name, t]),
  );
  const connection = openapi.connect({ ...server, protocol: listing.protocol }, { fetch });
  const call = (name, args = {}, signal = new AbortController().signal) =>
    connection.call(tools[name], args, { signal });
  return { listing, tools, call };
}

/** One operation, served by a stand-in. `sent` gives the request that a call makes. */
async function serve(method, path, operation, { fields = {}, more = {}, query = "" } = {}) {
  const api = await startApi();
  const document = documentOf({ [path]: { [method]: { operationId: "op", ...operation } } }, more);
  const { tools, call } = await open(document, { base_url: `${api.origin}/v1${query}`, ...fields });
  const sent = async (args) => {
    expect(await call("op", args)).toMatchObject({ kind: "value" });
    return api.requests.at(-1);
  };
  return { api, tool: tools.op, sent, call: (args?, signal?) => call("op", args, signal) };
}

describe("operations as tools", () => {
  test("a tool is named by its operationId, or else by its method and path", async () => {
    const { tools } = await open(
      documentOf({
        "/pets": { get: { operationId: "pets/list" }, post: { operationId: "twice" }, trace: {} },
        "/pets/{petId}": { get: {}, head: {}, put: { operationId: "twice" }, delete: {} },
        "/pets/": { post: {} },
        "x-note": { get: {} },
      }),
    );
    const hints = Object.values(tools).map((t) => [
      t.name,
      t.readOnly,
      t.repeatable,
      t.destructive,
    ]);
    expect(hints).toEqual([
      ["pets/list", true, true, false],
      ["post_pets", false, false, false],
      ["get_pets_by_petId", true, true, false],
      ["head_pets_by_petId", true, true, false],
      ["put_pets_by_petId", false, true, false],
      ["delete_pets_by_petId", false, false, true],
      ["post_pets_2", false, false, false],
    ]);
  });

  test("parameters and body fields are arguments, and a name that is taken gets its location", async () => {
    const api = await startApi();
    const item = {
      parameters: [
        { $ref: "#/components/parameters/id" },
        parameter("query", "tag", { schema: string }),
      ],
      patch: {
        operationId: "op",
        parameters: [
          parameter("query", "tag", { schema: integer, required: true }),
          parameter("header", "id"),
          parameter("cookie", "id"),
        ],
        requestBody: { required: true, ...content(object({ id: integer, note: string }, ["id"])) },
      },
    };
    const id = parameter("path", "id", { description: "The pet.", schema: string });
    const document = documentOf({ "/pets/{id}": item }, { components: { parameters: { id } } });
    const { tools, call } = await open(document, { base_url: api.origin });
    expect(tools.op.inputSchema).toEqual({
      type: "object",
      properties: {
        id: { ...string, description: "The pet." },
        tag: integer,
        note: string,
        body_id: integer,
        header_id: {},
        cookie_id: {},
      },
      required: ["id", "tag", "body_id"],
    });
    await call("op", { id: "a", tag: 1, body_id: 2, header_id: "h", cookie_id: "c; d=e" });
    expect(api.requests).toMatchObject([
      { url: "/pets/a?tag=1", text: '{"id":2}', headers: { id: "h", cookie: "id=c%3B%20d%3De" } },
    ]);
  });

  test("allOf, nullable, readOnly, writeOnly and cycles become plain JSON Schema", async () => {
    const schemas = {
      Base: object({ id: { ...integer, readOnly: true }, pin: { ...string, writeOnly: true } }),
      Pet: {
        allOf: [
          ref("Base"),
          object({
            size: { ...string, enum: ["s"], nullable: true },
            age: { ...integer, minimum: 0, exclusiveMinimum: true, default: 2 ** 60 },
            mother: { allOf: [ref("Pet")], nullable: true },
          }),
        ],
        required: ["id", "pin"],
      },
    };
    const operation = {
      requestBody: { required: true, ...content(ref("Pet")) },
      responses: { 201: content(ref("Pet")) },
    };
    const { tool } = await serve("post", "/pets", operation, { more: { components: { schemas } } });
    const { properties, required } = tool.inputSchema;
    expect([Object.keys(properties), required]).toEqual([
      ["size", "age", "mother", "pin"],
      ["pin"],
    ]);
    expect(properties.size).toEqual({ type: ["string", "null"], enum: ["s", null] });
    expect(properties.age).toEqual({ ...integer, minimum: 0, exclusiveMinimum: 0 });
    expect(properties.mother.properties.mother).toEqual({ type: ["object", "null"] });
    expect(Object.keys(tool.outputSchema.properties)).toEqual(["size", "age", "mother", "id"]);
  });

  test.each([
    ["{type: string, enum: [01, 02]}", string],
    ["{type: string, enum: [all, true]}", string],
    ["{type: integer, enum: ['1', '2']}", integer],
    ["{type: array, enum: [a, b]}", { type: "array" }],
    ["{type: integer, enum: [1, 2]}", { ...integer, enum: [1, 2] }],
    ["{type: String}", {}],
    ["{type: [long, 'null']}", {}],
    ["{type: integer, maximum: '10', minimum: null, multipleOf: 0}", integer],
    ["{type: string, maxLength: -1, pattern: 1, default: a}", { ...string, default: "a" }],
  ])("what no value fits, or JSON Schema forbids, is left out of %s", async (schema, expected) => {
    const { tools } = await open(
      `openapi: 3.0.3\npaths: {/: {get: {parameters: [{in: query, name: p, schema: ${schema}}]}}}`,
    );
    expect(tools.get.inputSchema.properties.p).toEqual(expected);
  });

  test("schemas that all lead to each other are cut off, as are YAML aliases", async () => {
    const names = Array.from({ length: 40 }, (_, at) => `s${at}`);
    const all = object(Object.fromEntries(names.map((name) => [name, ref(name)])));
    const schemas = Object.fromEntries(names.map((name) => [name, structuredClone(all)]));
    const operation = { requestBody: content(ref("s0")), responses: { 200: content(ref("s0")) } };
    const { tool } = await serve("post", "/", operation, { more: { components: { schemas } } });
    expect(Object.keys(tool.inputSchema.properties)).toEqual(names);
    expect(JSON.stringify(tool).length).toBeLessThan(70_000);

    const { tools } = await open(`
openapi: 3.1.0
x-text: &text {type: string, default: 2024-01-01}
paths:
  /a:
    post:
      requestBody:
        content:
          application/json:
            schema: &node
              properties: {next: *node, day: {<<: *text, enum: [no, 2024-01-01]}}`);
    expect(tools.post_a.inputSchema.properties).toEqual({
      next: { type: "object" },
      day: { type: "string", default: "2024-01-01", enum: ["no", "2024-01-01"] },
    });
  });

  test("an operation that cannot be used is skipped with its reason, and the rest are kept", async () => {
    const { listing, tools } = await open(
      documentOf({
        "/a": { post: { requestBody: content({ $ref: "pet.yaml#/Pet" }) } },
        "/b": { post: { requestBody: content(ref("Gone")) } },
        "/c": { get: { requestBody: { required: true, ...content(string) } } },
        "/d": { get: { servers: [{ url: "https://files.example" }] } },
        "/e": { get: { responses: { 200: content({ $ref: "pet.yaml" }) } } },
        "/f": { $ref: "#/paths/~1f" },
      }),
    );
    expect(Object.keys(tools)).toEqual(["get_e"]);
    expect(listing.skipped.map(({ tool, reason }) => `${tool}: ${reason}`)).toEqual([
      expect.stringMatching(/^\/f: .*circle/),
      expect.stringMatching(/^post_a: .*another file, "pet.yaml#\/Pet"; bundle/),
      expect.stringMatching(/^post_b: .*does not define/),
      expect.stringMatching(/^get_c: it needs a body/),
      expect.stringMatching(/^get_d: it is served from https:\/\/files.example/),
    ]);
  });

  test.each([
    ['{"swagger": "2.0"}', /Swagger 2.0.*Convert it/],
    ["<!doctype html><html>", /web page/],
    ["./openapi.yaml", /no "openapi" field/],
    [`TOKEN: [${KEY}\nb: }`, /neither JSON nor YAML \(at line 2/],
    [`{"openapi": ${KEY}`, /not valid JSON/],
    ["openapi: 4.0.0", /not of version 3/],
    ["openapi: 3.1.0\nwebhooks: {}", /no operations/],
    ["openapi: 3.0.0\npaths: {/a: {$ref: a.yaml}}", /For \/a, it has a \$ref to another file/],
    [`{"a": ${"[".repeat(200)}`, /nests more than 128/],
    ["a".repeat(12_000_001), /the limit for YAML/],
    [`a: [${"1,".repeat(400_001)}]`, /over 400000 keys and items/],
  ])("a wrong file is refused without being quoted (%#)", async (text, message) => {
    const error = await open(text).catch((error) => error);
    expect([error.name, error.message]).toEqual(["BatonError", expect.stringMatching(message)]);
    expect(error.message).not.toContain(KEY);
  });

  test("a document with any value out of place is read or refused, and never crashes", async () => {
    const operation = {
      parameters: [parameter("query", "q", { schema: { type: "array", items: ref("Pet") } })],
      servers: [{ url: "/{v}", variables: { v: { default: "v2" } } }],
      requestBody: content({ allOf: [ref("Pet")] }, "multipart/form-data", { encoding: { a: {} } }),
      responses: { 200: content({ oneOf: [ref("Pet")] }) },
    };
    const components = { schemas: { Pet: object({ a: { enum: [1] } }, ["a"]) } };
    const text = JSON.stringify(documentOf({ "/{id}": { post: operation } }, { components }));
    const mutated = fc.asyncProperty(fc.nat(55), fc.jsonValue(), async (place, value) => {
      let at = 0;
      const document = JSON.parse(text, (key, old) => (key && at++ === place ? value : old));
      await open(document).catch((error) => expect(error.name).toBe("BatonError"));
    });
    await fc.assert(mutated, { seed: 1, numRuns: 500 });
  });
});

describe("requests", () => {
  const [list, dict] = [["a", "b c"], { x: 1, y: 2 }];

  test.each([
    ["path", "simple", false, "/a,b%20c", "/x,1,y,2"],
    ["path", "simple", true, "/a,b%20c", "/x=1,y=2"],
    ["path", "label", false, "/.a,b%20c", "/.x,1,y,2"],
    ["path", "label", true, "/.a.b%20c", "/.x=1.y=2"],
    ["path", "matrix", false, "/;p=a,b%20c", "/;p=x,1,y,2"],
    ["path", "matrix", true, "/;p=a;p=b%20c", "/;x=1;y=2"],
    ["query", undefined, undefined, "/?p=a&p=b%20c", "/?x=1&y=2"],
    ["query", "form", false, "/?p=a,b%20c", "/?p=x,1,y,2"],
    ["query", "spaceDelimited", false, "/?p=a%20b%20c", "/?p=x%201%20y%202"],
    ["query", "pipeDelimited", false, "/?p=a%7Cb%20c", "/?p=x%7C1%7Cy%7C2"],
    ["query", "deepObject", true, "/?p%5B0%5D=a&p%5B1%5D=b%20c", "/?p%5Bx%5D=1&p%5By%5D=2"],
  ])("a %s parameter of style %s, explode %s", async (location, style, explode, ...urls) => {
    const parameters = [parameter(location, "p", { style, explode })];
    const { sent } = await serve("get", location === "path" ? "/{p}" : "/", { parameters });
    const requests = [await sent({ p: list }), await sent({ p: dict })];
    expect(requests.map(({ url }) => url)).toEqual(urls.map((url) => `/v1${url}`));
  });

  test("a form is written by its encoding, with every digit of its numbers", async () => {
    const schema = object({ amount: {}, items: {}, tags: {}, extra: {}, none: {} });
    const encoding = { items: { style: "deepObject", explode: true } };
    const requestBody = content(schema, "application/x-www-form-urlencoded", { encoding });
    const { sent } = await serve("post", "/", { requestBody });
    const { text, headers } = await sent(
      parseExact(
        '{"amount":9007199254740993,"items":[{"price":{"id":"a&b"}}],"tags":[true,1.50],"extra":{"a":1},"none":null}',
      ),
    );
    expect(headers["content-type"]).toBe("application/x-www-form-urlencoded");
    expect(decodeURIComponent(text)).toBe(
      'amount=9007199254740993&items[0][price][id]=a&b&tags=true&tags=1.50&extra={"a":1}',
    );
    expect(new URLSearchParams(text).get("items[0][price][id]")).toBe("a&b");
  });

  test.each([
    ["application/json", { type: "array" }, { body: [1, null] }, "[1,null]"],
    ["application/json", { type: "object" }, { body: { a: 1 } }, '{"a":1}'],
    ["application/merge-patch+json", object({ a: {} }), { a: null }, '{"a":null}'],
    ["application/json", object({ a: {} }), {}, "{}"],
    ["application/json", { ...object({ a: {} }), additionalProperties: true }, { b: 1 }, '{"b":1}'],
    ["application/json", { oneOf: [object({ a: {} }), object({ b: {} })] }, { b: 1 }, '{"b":1}'],
    ["text/plain", string, { body: "é\n" }, "é\n"],
    ["application/xml", object({ a: {} }), { body: "<a/>" }, "<a/>"],
    ["application/octet-stream", string, { body: btoa("raw") }, "raw"],
  ])("a body of %s (%#)", async (type, schema, args, text) => {
    const requestBody = { required: true, ...content(schema, type) };
    const { sent } = await serve("post", "/", { requestBody });
    expect(await sent(args)).toMatchObject({ text, headers: { "content-type": type } });
  });

  test("no value in a path leaves its segment", async () => {
    const { api, call } = await serve("get", "/a/{x}/{y}.json", {});
    const bits = [
      ".",
      "..",
      "/",
      "\\",
      "%2e",
      "%2F",
      "?",
      "#",
      "@",
      ";",
      "//h",
      "a",
      "é",
      "\n",
      "{y}",
      "\ud800",
    ];
    const value = fc.array(fc.constantFrom(...bits), { maxLength: 3 }).map((all) => all.join(""));
    const stays = fc.asyncProperty(value, async (x) => {
      api.requests.length = 0;
      const outcome = await call({ x, y: "b" });
      if (outcome.kind === "error") return void expect(api.requests).toEqual([]);
      expect(api.requests[0].url.split("/").map(decodeURIComponent)).toEqual([
        "",
        "v1",
        "a",
        x,
        "b.json",
      ]);
      expect(x.split(/[/\\]/)).not.toContain("..");
    });
    await fc.assert(stays, { seed: 1, numRuns: 300 });
    expect(await call({ x: "..", y: "b" })).toMatchObject({
      message: expect.stringMatching(/not made/),
    });
    expect(await call({ x: "src/.env", y: "b" })).toMatchObject({ kind: "value" });
  });

  test("no argument sets a credential, or a header that frames the request", async () => {
    const headers = [
      "Authorization",
      "X-Api-Key",
      "X-Own",
      "X-Sig",
      "Host",
      "X-HTTP-Method-Override",
    ];
    const parameters = [
      ...[...headers, "Idempotency-Key"].map((name) => parameter("header", name)),
      ...["key", "sig", "filter"].map((name) => parameter("query", name)),
      ...["sid", "theme"].map((name) => parameter("cookie", name)),
    ];
    const securitySchemes = {
      a: { type: "apiKey", in: "header", name: "x-sig" },
      b: { type: "apiKey", in: "query", name: "sig" },
    };
    const { api, tool, call, sent } = await serve(
      "get",
      "/",
      { parameters },
      {
        fields: { headers: { "x-own": "mine", Cookie: "sid=1" } },
        more: { components: { securitySchemes } },
        query: "?key=mine",
      },
    );
    expect(Object.keys(tool.inputSchema.properties)).toEqual([
      "filter",
      "Idempotency-Key",
      "theme",
    ]);
    for (const args of [
      { Authorization: "x" },
      { filter: { sig: "x" } },
      { filter: { "KEY[]": "x" } },
      { filter: { _method: "DELETE" } },
      { theme: { sid: "2" } },
      { "Idempotency-Key": "a\r\nAuthorization: x" },
    ]) {
      expect(await call(args)).toMatchObject({ kind: "error" });
    }
    expect(api.requests).toEqual([]);
    expect(await sent({ filter: "a&key=b", theme: "dark" })).toMatchObject({
      url: "/v1/?key=mine&filter=a%26key%3Db",
      headers: { "x-own": "mine", cookie: "sid=1; theme=dark" },
    });
  });
});

describe("replies", () => {
  const typed = (type) => ({ "content-type": type });

  test.each([
    [200, typed("text/plain"), "42", "42"],
    [200, typed("text/csv; charset=iso-8859-1"), Buffer.from([0xe9]), "é"],
    [200, typed("application/problem+json"), '{"a":1}', { a: 1 }],
    [200, typed("application/json"), "not JSON", "not JSON"],
    [200, typed("image/png"), "png", { type: "image", data: btoa("png"), mimeType: "image/png" }],
    [
      200,
      {},
      Buffer.from([0xff]),
      { type: "file", data: "/w==", mimeType: "application/octet-stream" },
    ],
    [204, {}, "", null],
    [201, { location: "/pets/1" }, "", { status: 201, location: "/pets/1" }],
    [303, { location: "/pets/1" }, "", { status: 303, location: "/pets/1" }],
  ])("status %i with %j", async (status, headers, body, value) => {
    const { api, call } = await serve("post", "/", {});
    api.answer = (_, response) => response.writeHead(status, headers).end(body);
    expect([await call(), api.requests.length]).toEqual([{ kind: "value", value }, 1]);
  });

  const failures = {
    404: (response) => json(response, { error: "no such pet" }, 404),
    500: (response) => json(response, {}, 500),
    302: (response) => response.writeHead(302, { location: "/elsewhere" }).end(),
    silence: () => {},
    reset: (response) => response.destroy(),
    "half a body": (response) => response.write("[", () => response.destroy()),
    "5 MB": (response) => response.end("x".repeat(5 * 2 ** 20)),
  };

  test.each([
    ["post", "404", "error", /^HTTP 404: {"error":"no such pet"}$/],
    ["get", "500", "error", /^HTTP 500/],
    ["post", "500", "unknown", /may have taken effect: HTTP 500/],
    ["put", "500", "unknown", /may have taken effect/],
    ["post", "302", "unknown", /location: \/elsewhere/],
    ["get", "silence", "error", /did not answer in time/],
    ["post", "silence", "unknown", /did not answer in time/],
    ["delete", "reset", "unknown", /may have taken effect/],
    ["post", "half a body", "too_large", /was made, but its result broke off/],
    ["post", "5 MB", "too_large", /was made, but .* 4 MB/],
  ])("a %s that meets %s is sent once, and is %s", async (method, failure, kind, message) => {
    const fields = { timeout_seconds: failure === "silence" ? 0.3 : 60 };
    const { api, call } = await serve(method, "/", {}, { fields });
    api.answer = (_, response) => failures[failure](response);
    expect(await call()).toEqual({ kind, message: expect.stringMatching(message) });
    await expect.poll(() => api.requests.length).toBe(1);
  });

  test("a cancelled call rejects", async () => {
    const { api, call } = await serve("post", "/", {});
    const controller = new AbortController();
    api.answer = () => controller.abort(new Error("cancelled"));
    await expect(call({}, controller.signal)).rejects.toThrow("cancelled");
  });

  test("a redirect takes headers, or a write, no further than the API's origin", async () => {
    const other = await startApi();
    const fields = { headers: { "X-Key": KEY } };
    for (const [method, kind] of [
      ["get", "value"],
      ["post", "error"],
    ]) {
      const { api, call } = await serve(method, "/", {}, { fields });
      api.answer = ({ url }, response) =>
        response.writeHead(307, { location: url === "/moved" ? other.origin : "/moved" }).end();
      expect(await call()).toMatchObject({ kind });
      expect(api.requests.map(({ headers }) => headers["x-key"])).toEqual([KEY, KEY]);
    }
    expect(other.requests.map(({ method }) => method)).toEqual(["GET"]);
    expect(JSON.stringify(other.requests)).not.toContain(KEY);
  });

  test.each([
    ["PHP", "c2Vj\\/cmV0+a2V5MTIzNA=="],
    [".NET", "c2Vj/cmV0\\u002Ba2V5MTIzNA=="],
    ["Gson", "c2Vj/cmV0+a2V5MTIzNA\\u003d\\u003d"],
    ["Python", "c2Vj/cmV0%2Ba2V5MTIzNA%3D%3D"],
  ])("a key is hidden as %s escapes it, and the API's version is not", async (_, echoed) => {
    const [key, version] = ["c2Vj/cmV0+a2V5MTIzNA==", "2024-02-15-preview"];
    for (const given of [
      { fields: { headers: { "X-Key": key } } },
      { query: `?api-version=${version}&k=${key}` },
    ]) {
      const { api, call } = await serve("get", "/", {}, given);
      api.answer = (_, response) => json(response, `["${echoed}", "${version}"]`);
      expect((await call()).value).toEqual(["[redacted]", version]);
      api.answer = (_, response) => json(response, `["${echoed}"]`, 401);
      expect((await call()).message).toBe('HTTP 401: ["[redacted]"]');
    }
  });

  test("an echoed key is hidden, and a header that is no secret spoils no result", async () => {
    const headers = { Authorization: `Bearer ${KEY}`, "Api-Version": "2022-11-28" };
    const { api, call } = await serve("get", "/", {}, { fields: { headers } });
    const echo = (status) => (request, response) =>
      json(response, [request.headers.authorization, "2022-11-28"], status, {
        link: `</?page=1>; rel="prev", </?page=3&k=${KEY}>; rel="next"`,
      });
    api.answer = echo(200);
    expect(await call()).toEqual({
      kind: "value",
      value: ["Bearer [redacted]", "2022-11-28"],
      content: ["The next page is at /?page=3&k=[redacted]"],
    });
    api.answer = echo(401);
    expect((await call()).message).toMatch(/^HTTP 401: \["\[redacted\]"/);
  });
});
