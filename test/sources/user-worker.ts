import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { build } from "esbuild";
import { wrapBundle } from "../support/bundle.ts";

/** A folder with a user's Worker as its index.js, in which `baton/worker` is the built Worker. */
export async function bundleWorker(entry: string, define: Record<string, string> = {}) {
  const own = mkdtempSync(path.join(tmpdir(), "baton-user-"));
  const product = { path: "./product.js", external: true };
  await build({
    entryPoints: [entry],
    outfile: path.join(own, "index.js"),
    bundle: true,
    format: "esm",
    define,
    plugins: [
      { name: "baton", setup: (on) => on.onResolve({ filter: /^baton\/worker$/ }, () => product) },
    ],
  });
  const folder = wrapBundle(own);
  rmSync(own, { recursive: true });
  return folder;
}
