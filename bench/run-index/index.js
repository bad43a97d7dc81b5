// The built Worker, with a route that fills a tenant's index with made-up runs, and a header that
// tells how many rows a request read there.
import app, { Tenant as Product } from "./product.js";

export * from "./product.js";

const START = Date.parse("2026-01-01T00:00:00Z");
const TOPICS = ["refund", "invoice", "delivery", "password", "upgrade"];
const rows = { read: 0, written: 0 };

/**
 * Agent 0 never fails, and no run waits.
 * @param {number} n
 * @param {boolean} ended
 */
function entryOf(n, ended) {
  const failed = ended && n % 3 !== 0 && n % 7 === 0;
  const input = `Please look at order ${n % 101} and sort out the ${TOPICS[n % 5]} for customer c${n}.`;
  const output = ended && !failed ? `I have dealt with it, under the reference r${n}.` : null;
  const score = (n % 11) / 10;
  const run = {
    ...{ id: `run_${n}`, session: `session-${n}`, agent: `agent-${n % 3}`, user: `user-${n % 13}` },
    ...{ input, output, metadata: { plan: n % 4 ? "free" : "pro" }, files: [], waiting_for: [] },
    status: failed ? "failed" : ended ? "completed" : "running",
    error: failed ? { code: "stuck", message: "It repeated one step." } : null,
    usage: { input_tokens: 900, output_tokens: 90, model_calls: 3, tool_calls: 2, cost: 0.001 },
    reward: ended && n % 2 ? { value: score, score } : null,
    created_at: new Date(START + n * 1000).toISOString(),
    ended_at: ended ? new Date(START + n * 1000 + 500).toISOString() : null,
    ...{ escalated: false, clipped: false },
  };
  return {
    version: ended ? 9 : 0,
    agentVersion: 1 + (n % 2),
    body: JSON.stringify(run),
    text: `${input} ${output ?? ""}`,
  };
}

export class Tenant extends Product {
  /**
   * @param {DurableObjectState} ctx
   * @param {unknown} env
   */
  constructor(ctx, env) {
    super(ctx, env);
    const { sql } = ctx.storage;
    const exec = sql.exec.bind(sql);
    /** @type {(text: string, ...values: unknown[]) => unknown} */
    const counted = (text, ...values) => {
      const cursor = exec(text, ...values);
      const found = cursor.toArray();
      rows.read += cursor.rowsRead;
      rows.written += cursor.rowsWritten;
      return { toArray: () => found };
    };
    Object.assign(sql, { exec: counted });
  }

  /** @param {{ from: number, to: number }} range */
  async fill({ from, to }) {
    const before = rows.written;
    for (let n = from; n < to; n++) {
      // As a worker's run, so that nothing but the index is written.
      const request = { session: "any", run: "any", agent: "agent", child: true, startsNow: false };
      await this.admit({ ...request, entry: entryOf(n, false) });
      await this.indexRun(entryOf(n, true));
    }
    return { rowsWritten: rows.written - before, bytes: this.ctx.storage.sql.databaseSize };
  }
}

export default {
  /**
   * @param {Request} request
   * @param {{ TENANT: DurableObjectNamespace }} env
   * @param {ExecutionContext} ctx
   */
  async fetch(request, env, ctx) {
    if (new URL(request.url).pathname === "/bench/fill") {
      const tenant = request.headers.get("authorization")?.split("_")[1] ?? "";
      return Response.json(await env.TENANT.getByName(tenant).fill(await request.json()));
    }
    const before = rows.read;
    const reply = await app.fetch(request, env, ctx);
    const counted = new Response(reply.body, reply);
    counted.headers.set("rows-read", String(rows.read - before));
    return counted;
  },
};
