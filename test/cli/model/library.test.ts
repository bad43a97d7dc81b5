import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { bestModel, findModel } from "../../../cli/model/library.ts";
import { scratch } from "../scratch.ts";

const WEIGHTS = randomBytes(300_000);

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** A mock of Hugging Face that serves `repos` and refuses all else. */
async function startHub(repos: Record<string, Record<string, Buffer>>) {
  const hub = { requests: [] as string[], cutAfter: Infinity, ranges: true, damage: false };
  const server = createServer(({ url = "", headers }, response) => {
    const [, repo = "", name] =
      /^(?:\/api\/models)?\/(.+)\/(?:tree|resolve)\/main\/?(.*)$/.exec(url) ?? [];
    hub.requests.push(`${name} ${headers.range ?? ""}`.trim() || repo);
    const files = repos[repo];
    if (!files) return void response.writeHead(403).end();
    if (!name) return void response.end(JSON.stringify(Object.entries(files).map(entryOf)));
    const from = hub.ranges ? Number(/\d+/.exec(headers.range ?? "0")) : 0;
    const rest = hub.damage ? Buffer.alloc(files[name].length) : files[name].subarray(from);
    response.writeHead(hub.ranges ? 206 : 200, { "content-length": rest.length });
    if (rest.length <= hub.cutAfter) return void response.end(rest);
    response.write(rest.subarray(0, hub.cutAfter), () => setTimeout(() => response.destroy(), 100));
    if (!hub.ranges) hub.cutAfter = Infinity;
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${server.address().port}`);
  vi.stubEnv("BATON_MODELS", scratch());
  const said = vi.spyOn(console, "error").mockImplementation(() => {});
  return Object.assign(hub, { close, said: () => said.mock.calls.join("\n") });
}

function entryOf([path, content]: [string, Buffer]) {
  const oid = createHash("sha256").update(content).digest("hex");
  return { path, size: content.length, oid, lfs: { oid } };
}

const contentOf = async (choice: string) => readFileSync((await findModel(choice)).file);

test("says which model could not be had and why, and takes the next", async () => {
  const hub = await startHub({ "a/second": { "m.gguf": WEIGHTS }, "a/third": {} });
  expect((await bestModel(["a/first", "a/second", "a/third"])).name).toBe("a/second");
  expect(hub.said()).toMatch(/Could not download a\/first: 127\.0\.0\.1:\d+ answered 403\./);
  await expect(bestModel(["a/first"])).rejects.toThrow("--model, or use --endpoint");
});

test("a model in the cache needs no network, and no other is tried", async () => {
  const hub = await startHub({ "a/second": { "m.gguf": WEIGHTS } });
  const first = await findModel("a/second");
  hub.close();
  expect(await bestModel(["a/first", "a/second"])).toEqual(first);
  expect(hub.said()).not.toContain("a/first");
  await expect(bestModel(["a/first"])).rejects.toThrow();
  expect(hub.said()).toContain("cannot be reached");
});

test("the last resort in the cache gives way to a better model, but serves offline", async () => {
  const repos = { "a/weak": { "m.gguf": WEIGHTS }, "a/good": { "m.gguf": WEIGHTS } };
  const hub = await startHub(repos);
  await findModel("a/weak");
  expect((await bestModel(["a/good"], "a/weak")).name).toBe("a/good");
  hub.close();
  expect((await bestModel(["a/other"], "a/weak")).name).toBe("a/weak");
});

test.each([true, false])("a cut download is completed (ranges: %s)", async (ranges) => {
  const hub = await startHub({ "a/b": { "m.gguf": WEIGHTS } });
  Object.assign(hub, { cutAfter: 120_000, ranges });
  expect((await contentOf("a/b")).equals(WEIGHTS)).toBe(true);
  expect(hub.requests[2]).toMatch(/^m\.gguf bytes=[1-9]\d+-$/);
});

test("a damaged download is not kept", async () => {
  const hub = await startHub({ "a/b": { "m.gguf": WEIGHTS } });
  hub.damage = true;
  await expect(findModel("a/b")).rejects.toThrow("arrived damaged");
  hub.damage = false;
  expect((await contentOf("a/b")).equals(WEIGHTS)).toBe(true);
});

test("two starts at once download a model once", async () => {
  const hub = await startHub({ "a/b": { "m.gguf": WEIGHTS } });
  await Promise.all([findModel("a/b"), findModel("a/b")]);
  expect(hub.requests).toEqual(["a/b", "m.gguf bytes=0-"]);
});

test("takes the quantization that is named, or else a middling one", async () => {
  const names = ["m-BF16.gguf", "m-F16.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf"];
  await startHub({ "a/b": Object.fromEntries(names.map((name) => [name, Buffer.from(name)])) });
  expect(String(await contentOf("a/b"))).toBe("m-Q4_K_M.gguf");
  expect(String(await contentOf("a/b:q8_0"))).toBe("m-Q8_0.gguf");
  expect(String(await contentOf("a/b:F16"))).toBe("m-F16.gguf");
  await expect(findModel("a/b:Q2_K")).rejects.toThrow(names.join(", "));
});

test("a model that cannot be converted is refused before its weights are downloaded", async () => {
  const config = Buffer.from('{"model_type": "qwen3"}');
  const hub = await startHub({ "a/b": { "config.json": config, "model.safetensors": WEIGHTS } });
  await expect(findModel("a/b")).rejects.toThrow(/model_type.*give --model a GGUF/);
  expect(hub.requests.join()).not.toContain("safetensors");
});

test("a file is used where it lies, and a missing one is named", async () => {
  const file = path.join(scratch({ "mine.gguf": "" }), "mine.gguf");
  expect(await findModel(file)).toEqual({ name: "mine", file });
  await expect(findModel("models/gone.gguf")).rejects.toThrow(/There is no .*gone\.gguf/);
});
