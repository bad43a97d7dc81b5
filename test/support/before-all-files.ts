import path from "node:path";
import { build } from "esbuild";
import { ROOT } from "../../cli/root.ts";

/** The CLI, bundled as the package ships it. It starts in half the time that its source takes. */
export const CLI = path.join(ROOT, ".cache/test-cli/main.js");

export async function setup() {
  await build({
    entryPoints: [path.join(ROOT, "cli/main.ts")],
    outdir: path.dirname(CLI),
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    packages: "external",
  });
  // The tests start Node hundreds of times.
  process.env.NODE_COMPILE_CACHE ??= path.join(ROOT, ".cache/compiled");
  if (!process.env.BATON_SLOW_TESTS) {
    console.error('Skipping the tests tagged "slow". BATON_SLOW_TESTS=1 runs them, as CI does.');
  }
}
