import { createHash, randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { all, Baton } from "../../client/index.ts";
import { FILE_LIMITS } from "../../src/api/files.ts";
import { batonForFile, eventually, ok, runsItsInput, setUpAgent } from "../support/agents.ts";
import { objectsOf } from "./bucket.ts";

const baton = batonForFile();
const MB = 2 ** 20;
const digest = (bytes) => createHash("sha256").update(new Uint8Array(bytes)).digest("hex");
const filesOf = (key, session = "main") =>
  new Baton({ url: baton.url, key }).session(session).files;

/** With no Content-Length. */
function putStream({ key }, name, chunks) {
  return fetch(`${baton.url}/v1/sessions/main/files/${name}`, {
    method: "PUT",
    headers: { authorization: `Bearer ${key}` },
    body: ReadableStream.from(chunks),
    duplex: "half",
  });
}

test("a file comes back as it was sent, under any name that users have, and is listed and deleted", async () => {
  const tenant = await baton.createTenant();
  const files = filesOf(tenant.key);
  const names = [
    "Q3 report (final).CSV",
    "日本語 😀.txt",
    '50% "off"; #1?.bin',
    ".env",
    "a+b&c=d%2F",
  ];
  for (const name of names) {
    const bytes = randomBytes(3000);
    expect(await files.put(name, bytes)).toMatchObject({ name, size: 3000, run: null });
    const reply = await files.get(name);
    expect(digest(await reply.arrayBuffer())).toBe(digest(bytes));
    expect(decodeURIComponent(reply.headers.get("content-disposition").split("''")[1])).toBe(name);
  }
  const listed = await Array.fromAsync(all((page) => files.list({ ...page, limit: 2 })));
  expect(listed.map(({ name }) => name).sort()).toEqual(names.toSorted());
  expect(listed.find(({ name }) => name === names[0]).content_type).toBe("text/csv");

  await files.put("café.txt".normalize("NFD"), "first");
  await files.put("café.txt", "");
  expect(await (await files.get("café.txt".normalize("NFD"))).text()).toBe("");
  for (const name of names) await files.delete(name);
  await expect(files.get(names[0])).rejects.toMatchObject({ code: "not_found" });
  await eventually(async () => expect(await objectsOf(baton, tenant)).toHaveLength(1));
});

test("a name with a folder, a form and a missing attachment are refused with their fix", async () => {
  const { tenant, session } = await setUpAgent(baton, { script: ["Hello."] });
  const put = (name, headers?) => tenant.put(`${session.path}/files/${name}`, "x", headers);
  for (const name of ["a%2Fb", "..%5Cb", "a%0D%0Ab", "x".repeat(256)]) {
    expect((await put(name)).body.error.message).toContain("1 to 255 printable characters");
  }
  const form = await put("a", { "content-type": "multipart/form-data; boundary=b" });
  expect(form.body.error.message).toContain("not a form");
  const { status, body } = await session.post("Go.", { files: ["gone.csv"] });
  expect([status, body.error.message]).toEqual([
    400,
    expect.stringContaining('no file "gone.csv"'),
  ]);
  expect((await ok(tenant.get("/v1/sessions"))).data).toEqual([]);
});

test("no download can run as a page or a script", async () => {
  const files = filesOf((await baton.createTenant()).key);
  const sent = [
    ["a.html"],
    ["a.svg"],
    ["a.js"],
    ["a.png", "text/html"],
    ["a", "text/event-stream"],
  ];
  for (const [name, type] of sent) {
    await files.put(name, "<script>alert(1)</script>", { type });
    expect(Object.fromEntries((await files.get(name)).headers)).toMatchObject({
      "content-type": "application/octet-stream",
      "content-disposition": expect.stringMatching(/^attachment;/),
      "content-security-policy": expect.stringContaining("sandbox"),
      "x-content-type-options": "nosniff",
    });
  }
});

test("with or without a length, a file is stored whole or not at all", async () => {
  const tenant = await baton.createTenant();
  const files = filesOf(tenant.key);
  const parts = [randomBytes(3 * MB), randomBytes(3 * MB + 1)];
  expect((await putStream(tenant, "big", parts)).status).toBe(200);

  const over = new Uint8Array(FILE_LIMITS.bytes + 1);
  await expect(files.put("big", over)).rejects.toThrow("at most 50 MB");
  expect((await putStream(tenant, "big", [over])).status).toBe(413);
  async function* brokenOff() {
    yield parts[0];
    throw new Error("The client has gone.");
  }
  await expect(putStream(tenant, "big", brokenOff())).rejects.toThrow();

  expect(digest(await (await files.get("big")).arrayBuffer())).toBe(digest(Buffer.concat(parts)));
  expect(await objectsOf(baton, tenant)).toHaveLength(1);
});

test("a user's files are theirs alone from the first upload, and are exported and deleted with them", async () => {
  const { tenant } = await setUpAgent(baton, { script: runsItsInput });
  const tokenOf = async (user) => (await ok(tenant.post(`/v1/users/${user}/tokens`, {}))).token;
  const [ada, bob] = [await tokenOf("ada"), await tokenOf("bob")];
  const secret = randomBytes(MB);
  await filesOf(ada, "own").put("a.bin", secret);
  await filesOf(tenant.key, "given").put("b.txt", "for ada", { user: "ada" });
  await filesOf(tenant.key, "nobodys").put("c.txt", "the app's");

  for (const session of ["own", "given", "nobodys"]) {
    const theirs = filesOf(bob, session);
    const run = new Baton({ url: baton.url, key: bob }).session(session);
    for (const attempt of [
      () => theirs.list(),
      () => theirs.put("a.bin", "mine"),
      () => run.run({ agent: "agent", input: "1" }),
    ]) {
      await expect(attempt()).rejects.toMatchObject({ code: "not_found" });
    }
  }
  const asBob = { agent: "agent", input: "1", user: "bob" };
  expect((await tenant.post("/v1/sessions/given/runs", asBob)).status).toBe(409);
  const own = { agent: "agent", input: "print(open('b.txt').read())", files: ["b.txt"] };
  expect((await baton.client(ada).post("/v1/sessions/given/runs", own)).status).toBe(200);

  const lines = (await ok(tenant.get("/v1/users/ada/export"))).trim().split("\n").map(JSON.parse);
  expect(lines.flatMap(({ file }) => file?.name ?? []).sort()).toEqual(["a.bin", "b.txt"]);
  const parts = lines.flatMap(({ file_part: part }) => (part?.name === "a.bin" ? part.base64 : []));
  expect(digest(Buffer.from(parts.join(""), "base64"))).toBe(digest(secret));
  await ok(tenant.delete("/v1/users/ada"));
  await eventually(async () => expect(await objectsOf(baton, tenant)).toHaveLength(1));
});

test("files go with their session, its expiry and its tenant, even if it never had a run", async () => {
  const tenant = await baton.createTenant();
  for (const session of ["one", "two"]) await filesOf(tenant.key, session).put("a", "x");
  await ok(tenant.delete("/v1/sessions/one"));
  expect(await objectsOf(baton, tenant)).toHaveLength(1);
  await ok(baton.admin.delete(`/v1/tenants/${tenant.id}`));
  await eventually(async () => expect(await objectsOf(baton, tenant)).toEqual([]));

  const brief = await baton.createTenant({ retention_days: 1 / 86_400 });
  await filesOf(brief.key).put("a", "x");
  await eventually(async () => expect(await objectsOf(baton, brief)).toEqual([]));
});
