import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { serveWorker } from "../../cli/local/worker.ts";

const BINDINGS = {
  BATON_ADMIN_KEY: "an-admin-key-that-only-tests-ever-use",
  BATON_SECRET_KEY: "a-secret-key-that-only-tests-ever-use",
  BATON_LOCAL: "true",
};

type Fields = Record<string, string>;

interface Serving {
  bundle?: string;
  bucket?: boolean;
  bindings?: Record<string, string | undefined>;
}

export interface BatonOptions extends Serving {
  storage?: string;
  inspectorPort?: number;
}

/** A string or bytes are sent as they are, and anything else as JSON. A JSON reply is parsed. */
export function clientFor(url: string, key?: string) {
  async function request(method: string, route: string, body?: unknown, headers?: Fields) {
    const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(url + route, {
      method,
      headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
      body: raw ? body : JSON.stringify(body),
    });
    const isJson = response.headers.get("content-type")?.includes("application/json");
    // biome-ignore lint/suspicious/noExplicitAny: tests read whatever JSON was sent
    const reply: any = await (isJson ? response.json() : response.text());
    return { status: response.status, body: reply, headers: response.headers };
  }
  const verb = (method: string) => (route: string, body?: unknown, headers?: Fields) =>
    request(method, route, body, headers);
  return {
    key,
    request,
    get: verb("GET"),
    put: verb("PUT"),
    post: verb("POST"),
    patch: verb("PATCH"),
    delete: verb("DELETE"),
  };
}

export type Baton = Awaited<ReturnType<typeof startBaton>>;
export type Client = ReturnType<typeof clientFor>;

/**
 * Serves the built Worker in workerd. A binding given as `undefined` is left out.
 */
export async function startBaton(options: BatonOptions = {}) {
  const storage = options.storage ?? mkdtempSync(path.join(tmpdir(), "baton-"));
  const serve = (port: number, changed: Serving = {}) => {
    const bindings = Object.entries({ ...BINDINGS, ...options.bindings, ...changed.bindings });
    return serveWorker({
      port,
      storage,
      inspectorPort: options.inspectorPort,
      bundle: changed.bundle ?? options.bundle,
      bucket: changed.bucket ?? options.bucket,
      bindings: Object.fromEntries(
        bindings.filter((entry): entry is [string, string] => entry[1] !== undefined),
      ),
    });
  };
  let worker = await serve(0);
  const { origin: url, port } = await worker.ready;
  const admin = clientFor(url, options.bindings?.BATON_ADMIN_KEY ?? BINDINGS.BATON_ADMIN_KEY);

  return {
    url,
    storage,
    admin,
    /** The Miniflare instance, which a restart replaces. */
    worker: () => worker,
    /** A client with any key, token or none. */
    client: (key?: string) => clientFor(url, key),

    /** `settings` is the body of POST /v1/tenants, where `id` may be left out. */
    async createTenant(settings = {}) {
      const { status, body } = await admin.post("/v1/tenants", {
        id: crypto.randomUUID(),
        ...settings,
      });
      if (status !== 201) throw new Error(`No tenant was created: ${JSON.stringify(body)}`);
      return { id: body.id as string, ...clientFor(url, body.key), key: body.key as string };
    },

    /** Kills workerd and starts it again on the same port, with any other `bindings` or `bundle`. */
    async restart(changed?: Serving) {
      await worker.dispose();
      worker = await serve(Number(port), changed);
    },

    async close() {
      await worker.dispose();
      if (!options.storage) rmSync(storage, { recursive: true, force: true });
    },
  };
}
