import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import type * as miniflare from "miniflare";
import { ROOT } from "../root.ts";

// `import` would first scan all of this large CommonJS file for its exports, which takes 0.3 s.
const { convertV4MiniflareOptions, Miniflare }: typeof miniflare = createRequire(import.meta.url)(
  "miniflare",
);

const BUNDLE = path.join(ROOT, "dist/worker");
const MODULE_TYPES = { ".js": "ESModule", ".wasm": "CompiledWasm", ".bin": "Data" } as const;

export interface WorkerOptions {
  /** 0 takes any free port. */
  port: number;
  /** Where the Durable Objects and the bucket keep their data. */
  storage: string;
  bindings: Record<string, string>;
  /** Another folder with an `index.js` to serve in place of the built Worker. */
  bundle?: string;
  /** False serves it as a deployment that has no bucket for files. */
  bucket?: boolean;
  /** Opens V8's inspector on loopback. 0 takes any free port. */
  inspectorPort?: number;
}

/** Serves the bundle that `wrangler deploy` would upload, in workerd on loopback. */
export async function serveWorker(options: WorkerOptions): Promise<miniflare.Miniflare> {
  const bundle = options.bundle ?? BUNDLE;
  // The first module is the entry.
  const modules = [...new Set(["index.js", ...readdirSync(bundle)])].flatMap((file) => {
    const type = MODULE_TYPES[path.extname(file) as keyof typeof MODULE_TYPES];
    return type ? { type, path: path.join(bundle, file) } : [];
  });
  const worker = new Miniflare(
    convertV4MiniflareOptions({
      name: "baton",
      host: "127.0.0.1",
      port: options.port,
      inspectorPort: options.inspectorPort,
      cf: false,
      modulesRoot: bundle,
      modules,
      compatibilityDate: "2026-12-01",
      compatibilityFlags: ["nodejs_compat", "global_fetch_strictly_public"],
      bindings: options.bindings,
      durableObjects: {
        SESSION: { className: "Session", useSQLite: true },
        TENANT: { className: "Tenant", useSQLite: true },
        DIRECTORY: { className: "Directory", useSQLite: true },
      },
      kvNamespaces: ["BATON_OAUTH"],
      r2Buckets: options.bucket === false ? [] : ["BATON_FILES"],
      resourcePersistencePath: options.storage,
    }),
  );
  await worker.ready;
  return worker;
}
