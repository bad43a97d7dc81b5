import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { writeFileSync } from "atomically";
import envPaths from "env-paths";
import { listen } from "../../cli/loopback.ts";
import type { EmbeddingsServer } from "../../cli/model/embeddings.ts";

const FOLDER = path.join(envPaths("baton", { suffix: "" }).cache, "vectors");

export interface CachedEmbeddings extends Omit<EmbeddingsServer, "port"> {
  fill(texts: string[]): Promise<void>;
  /** How many requests Baton gave up waiting for. */
  late(): number;
}

const hashOf = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 32);

/** The embeddings that `npm start` serves, behind a cache: a pooled catalog takes a minute to embed. */
export async function serveCachedEmbeddings(): Promise<CachedEmbeddings> {
  const { serveEmbeddings } = await import("../../cli/model/embeddings.ts");
  const real = await serveEmbeddings();

  async function embed(input: string[]): Promise<string[]> {
    const response = await fetch(`${real.endpoint.base_url}/embeddings`, {
      method: "POST",
      headers: { authorization: `Bearer ${real.endpoint.api_key}` },
      body: JSON.stringify({ input, encoding_format: "base64" }),
    });
    if (!response.ok) throw new Error(`No embeddings: ${await response.text()}`);
    const { data } = (await response.json()) as { data: { embedding: string }[] };
    return data.map(({ embedding }) => embedding);
  }

  // Named by one of its vectors, the cache is left behind when the model changes in any way.
  const file = path.join(FOLDER, `${hashOf(String(await embed(["probe"])))}.json`);
  const cache: Record<string, string> = existsSync(file)
    ? JSON.parse(readFileSync(file, "utf8"))
    : {};

  async function fill(texts: string[]): Promise<void> {
    const missing = [...new Set(texts)].filter((text) => !cache[hashOf(text)]);
    if (missing.length === 0) return;
    const made = await embed(missing);
    for (const [at, text] of missing.entries()) cache[hashOf(text)] = made[at] as string;
    writeFileSync(file, JSON.stringify(cache), { fsync: false });
  }

  let late = 0;
  const listener = await listen(0, async (request) => {
    request.signal.addEventListener("abort", () => late++);
    const { input } = (await request.json()) as { input: string[] };
    await fill(input);
    const data = input.map((text) => ({ embedding: numbersOf(cache[hashOf(text)] as string) }));
    return Response.json({ data });
  });
  return {
    endpoint: { ...real.endpoint, base_url: `${listener.url}/v1` },
    fill,
    late: () => late,
    close: () => listener.close().then(real.close),
  };
}

function numbersOf(base64: string): number[] {
  return [...new Float32Array(Uint8Array.from(Buffer.from(base64, "base64")).buffer)];
}
