import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll, expect } from "vitest";
import { serveWorker } from "../../cli/local/worker.ts";

/** Serves worker.ts in workerd. */
export async function startPython() {
  const folder = mkdtempSync(path.join(tmpdir(), "baton-python-"));
  await build({
    entryPoints: { index: path.join(import.meta.dirname, "worker.ts") },
    outdir: folder,
    bundle: true,
    format: "esm",
    external: ["node:*", "cloudflare:*"],
    loader: { ".wasm": "copy", ".bin": "copy" },
  });
  const storage = path.join(folder, "storage");
  const worker = await serveWorker({ port: 0, storage, bindings: {}, bundle: folder });
  const url = await worker.ready;

  /** A session that keeps its variables from cell to cell, in a Durable Object of its own. */
  function session(variables = null) {
    const name = randomUUID();
    const send = async (action, body = {}) => {
      const init = { method: "POST", body: JSON.stringify(body) };
      const response = await fetch(new URL(`/${name}/${action}`, url), init);
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    };
    async function run(code, options = {}) {
      const result = await send("run", { code, variables, ...options });
      variables = result.saved?.variables ?? variables;
      return result;
    }
    return { run, send, output: async (code) => (await run(code)).output };
  }

  const shared = session();
  const run = (code, options = {}) => shared.send("run", { code, ...options });
  return {
    session,
    /** Runs a cell with no variables. */
    run,
    output: async (code) => (await run(code)).output,
    /** Only while no cell is under way. */
    allWritesAreMarked: () => shared.send("marked"),
    async stop() {
      await worker.dispose();
      rmSync(folder, { recursive: true });
    },
  };
}

/** The interpreter, up for the length of a test file. */
export function usePython() {
  const python = {};
  beforeAll(async () => {
    Object.assign(python, await startPython());
  });
  afterAll(async () => {
    const marked = await python.allWritesAreMarked().finally(python.stop);
    expect(marked, "every write of this file's cells was marked").toBe(true);
  });
  return python;
}
