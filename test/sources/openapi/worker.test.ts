import { writeFileSync } from "node:fs";
import path from "node:path";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { plan } from "../../../cli/config/plan.ts";
import { readConfig } from "../../../cli/config/read.ts";
import { Baton } from "../../../client/index.ts";
import { scratch } from "../../cli/scratch.ts";
import { batonForFile, lastMessage, ok, python, setUpAgent } from "../../support/agents.ts";
import { content, documentOf, json, object, parameter, startApi } from "./api.ts";

const baton = batonForFile();
const KEY = "sk_test_0123456789abcdef";
const headers = { Authorization: `Bearer ${KEY}` };
const integer = { type: "integer" };
const PATHS = {
  "/orders/{id}": {
    parameters: [parameter("path", "id", { schema: integer })],
    get: {
      operationId: "orders/get",
      summary: "Read an order",
      responses: { 200: content(object({ id: integer }, ["id"])) },
    },
    post: { operationId: "pay", requestBody: content(object({ total: { type: "number" } })) },
    delete: { operationId: "erase" },
  },
  "/files": {
    post: {
      operationId: "upload",
      requestBody: content(
        object({ file: { type: "string", format: "binary" }, purpose: { type: "string" } }),
        "multipart/form-data",
      ),
    },
  },
};

/** A scripted model that runs what follows "Run: " in its task, and then says what came of it. */
function obeys(request) {
  const code = /(?<!The task: )Run: (.*)/.exec(lastMessage(request))?.[1];
  return code ? python(code) : lastMessage(request);
}

/** An API that serves its own document, in YAML, at /spec/openapi. */
async function startShop(servers?) {
  const shop = await startApi((request, response) => {
    if (request.url !== "/spec/openapi") return shop.reply(request, response);
    const text = dump(shop.document);
    const etag = `"${text.length}"`;
    response.writeHead(request.headers["if-none-match"] === etag ? 304 : 200, { etag }).end(text);
  });
  return Object.assign(shop, {
    url: `${shop.origin}/spec/openapi`,
    document: documentOf(PATHS, servers && { servers }),
    reply: (_, response) => json(response, {}),
  });
}

async function open() {
  const shop = await startShop([{ url: "../{v}", variables: { v: { default: "v2" } } }]);
  const parts = await setUpAgent(baton, { script: obeys });
  const saved = await ok(parts.tenant.put("/v1/servers/shop", { openapi: shop.url, headers }));
  return { ...parts, shop, saved };
}

test("an agent finds operations, and calls them from Python with exact numbers", async () => {
  const { shop, saved, session, tenant, model } = await open();
  expect(saved).toMatchObject({
    description: "Shop",
    tool_count: 4,
    url: shop.url,
    base_url: `${shop.origin}/v2`,
    header_names: ["Authorization"],
  });
  const found = await ok(tenant.get("/v1/tools?query=read+an+order"));
  expect(found.data[0]).toMatchObject({ server: "shop", tool: "orders/get" });
  shop.reply = (_, response) => json(response, '{"id":9007199254740993,"total":19.90}');
  await session.run(
    "Run: o = shop.orders_get(id=7); shop.pay(id=o['id'], total=o['id'] + 2); print(o)",
  );
  expect(await session.outputs()).toEqual(["{'id': 9007199254740993, 'total': 19.9}\n"]);
  expect(shop.requests.slice(1)).toMatchObject([
    { method: "GET", url: "/v2/orders/7", headers: { authorization: headers.Authorization } },
    { method: "POST", url: "/v2/orders/9007199254740993", text: '{"total":9007199254740995}' },
  ]);
  expect(JSON.stringify([saved, model.requests, await session.events()])).not.toContain(KEY);
});

test("Python's bytes are uploaded as a file", async () => {
  const { shop, session } = await open();
  await session.run(
    "Run: shop.upload(purpose='proof', file={'data': bytes([0, 255]), 'filename': 'a.bin'})",
  );
  const { bytes, headers } = shop.requests.at(-1);
  const form = await new Response(bytes, { headers }).formData();
  const file = form.get("file") as File;
  expect([form.get("purpose"), file.name, ...(await file.bytes())]).toEqual([
    "proof",
    "a.bin",
    0,
    255,
  ]);
});

test("a DELETE waits for approval, and a 503 after it leaves its outcome unknown", async () => {
  const { shop, session } = await open();
  shop.reply = (_, response) => json(response, { error: `bad ${KEY}` }, 503);
  const run = await session.run("Run: shop.erase(id=7)");
  expect([run.status, shop.requests.length]).toEqual(["waiting", 1]);
  await ok(session.resume(run, { id: run.waiting_for[0].id, approve: true }));
  await session.reaches(run, "completed");
  const [{ error }] = await session.events("tool.returned");
  expect(error).toEqual({
    code: "outcome_unknown",
    message: expect.stringMatching(/bad \[redacted/),
  });
  expect(shop.requests.map(({ method }) => method)).toEqual(["GET", "DELETE"]);
});

test("the document's host gets the headers only if it is the API's", async () => {
  const [tenant, api] = [await baton.createTenant(), await startApi()];
  const shop = await startShop([{ url: api.origin }]);
  const sent = async (config) => {
    await ok(tenant.put("/v1/servers/shop", { openapi: shop.url, headers, ...config }));
    await ok(tenant.post("/v1/servers/shop/refresh"));
    return shop.requests.splice(0).map((request) => request.headers.authorization);
  };
  expect(await sent({})).toEqual([undefined, undefined]);
  expect(await sent({ base_url: api.origin })).toEqual([undefined, undefined]);
  expect(await sent({ base_url: shop.origin })).toEqual(Array(2).fill(headers.Authorization));
  const withPassword = shop.url.replace("//", "//me:pass@");
  expect(await sent({ openapi: withPassword })).toEqual(Array(2).fill(`Basic ${btoa("me:pass")}`));

  shop.answer = (_, response) => json(response, {}, 401);
  const { status, body } = await tenant.put("/v1/servers/shop", { openapi: shop.url, headers });
  expect([status, body.error.message]).toEqual([502, expect.stringMatching(/401.*set base_url/)]);
  expect(shop.requests.map((request) => request.headers.authorization)).toEqual([undefined]);
});

test("a refresh takes up new operations, but not a move to another origin", async () => {
  const { shop, tenant, session } = await open();
  const other = await startApi();
  const refresh = () => tenant.post("/v1/servers/shop/refresh");
  expect(await ok(refresh())).toMatchObject({ tool_count: 4 });
  expect(shop.requests.at(-1).headers["if-none-match"]).toBeDefined();
  shop.document = documentOf({ ...PATHS, "/ping": { get: {} } });
  expect(await ok(refresh())).toMatchObject({ tool_count: 5, base_url: `${shop.origin}/` });

  shop.document = documentOf(PATHS, { servers: [{ url: other.origin }] });
  expect((await refresh()).body.error.message).toMatch(
    /now puts the API at .* save the server again/,
  );
  await session.run("Run: shop.get_ping()");
  expect([shop.requests.at(-1).url, other.requests]).toEqual(["/ping", []]);
});

test("a document may be an object or text, and needs a full address", async () => {
  const tenant = await baton.createTenant();
  const { servers } = new Baton({ url: baton.url, key: tenant.key });
  const { origin } = await startApi();
  const document = documentOf(PATHS);
  for (const openapi of [document, JSON.stringify(document), dump(document)]) {
    const saved = await servers.put("shop", { openapi, base_url: `${origin}/?key=${KEY}` });
    expect(saved).toMatchObject({ tool_count: 4, base_url: `${origin}/?***` });
    expect(await servers.refresh("shop")).toMatchObject({ tool_count: 4 });
    await expect(servers.put("shop", { openapi })).rejects.toThrow(/Give base_url/);
  }
  await expect(servers.put("shop", { openapi: document, url: origin })).rejects.toThrow(/url/);
});

test("baton.jsonc takes a file's path, and its plan shows neither the document nor a key", async () => {
  const tenant = await baton.createTenant();
  const client = new Baton({ url: baton.url, key: tenant.key });
  const { origin } = await startApi();
  const file = path.join(scratch(), "baton.jsonc");
  const document = documentOf(PATHS, { info: { title: `Costs $\{PRICE}` } });
  writeFileSync(path.join(file, "../shop.yaml"), dump(document));
  const steps = (shop) => {
    writeFileSync(file, JSON.stringify({ servers: { shop } }));
    return plan(client, readConfig(file, { KEY }), false);
  };
  const base_url = `${origin}/?key=$\{KEY}`;
  const [{ config }] = await steps({ openapi: "shop.yaml", base_url });
  expect(await client.servers.put("shop", config)).toMatchObject({
    description: `Costs $\{PRICE}`,
  });
  expect(await steps({ openapi: document, base_url })).toMatchObject([{ action: "resend" }]);
  const [moved] = await steps({ openapi: "./shop.yaml", base_url: `${origin}/v2?key=$\{KEY}` });
  expect(moved.details).toEqual(["base_url: changed"]);
  expect(() => steps({ openapi: "gone.yaml" })).toThrow(/servers.shop.openapi: .*gone.yaml/);
});

test("a deployed Baton refuses a private address for an MCP server, the document, the API or its servers", async () => {
  const shop = await startShop();
  await baton.restart({ bindings: { BATON_LOCAL: undefined } });
  const tenant = await baton.createTenant();
  for (const config of [
    { url: shop.origin.replace("http://127.0.0.1", "https://localhost") },
    { openapi: shop.url },
    { openapi: shop.document, base_url: shop.origin },
    { openapi: { ...shop.document, servers: [{ url: shop.origin }] } },
  ]) {
    const { status, body } = await tenant.put("/v1/servers/shop", config);
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(/does not connect/)]);
  }
  expect(shop.requests).toEqual([]);
});
