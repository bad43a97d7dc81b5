import { rmSync } from "node:fs";
import path from "node:path";
import { startBaton } from "../test/support/baton.ts";
import { wrapBundle } from "../test/support/bundle.ts";
import type { Figure } from "./figure.ts";
import { amount, median, times } from "./statistics.ts";

/** Each filter and their usual pairs, on the runs of run-index/index.js. A page holds 20. */
const SEARCHES = [
  "",
  "status=failed",
  "status=waiting",
  "agent=agent-1",
  "agent=agent-1&agent_version=2",
  "user=user-7",
  "since=2026-01-01T00:05:00Z",
  "until=2026-01-01T00:05:00Z",
  "query=refund",
  "query=order 77",
  'metadata={"plan":"pro"}',
  "min_score=0.85",
  "graded=false",
  "error=stuck",
  "status=failed&agent=agent-1",
  "status=failed&agent=agent-0",
  "status=failed&until=2026-01-01T00:05:00Z",
  "status=completed&user=user-7",
  "agent=agent-1&user=user-7",
  "agent=agent-1&max_score=0.5",
  "status=failed&query=refund",
  "user=user-7&query=refund",
  'agent=agent-1&metadata={"plan":"pro"}',
];

const SUMMARIES = [
  "runs/summary?by=hour&until=2026-01-01T01:00:00Z",
  "runs/summary?by=version&agent=agent-1",
  "runs/summary?by=day&timezone=Europe/Oslo",
];

export interface Reading {
  ms: number;
  rowsRead: number;
  found: number;
}

/** Two tenants with made-up runs, which go through the Tenant's own methods. */
export async function readSearches(
  sizes: [number, number],
  samples: number,
  summaries: string[] = [],
) {
  const bundle = wrapBundle(path.join(import.meta.dirname, "run-index"));
  const baton = await startBaton({ bundle });
  try {
    const tenants = [];
    for (const runs of sizes) {
      const tenant = await baton.createTenant();
      await tenant.put("/v1/endpoints/model", { base_url: "http://model.invalid", model: "none" });
      await tenant.put("/v1/agents/agent", { kind: "tools", model: "model" });
      let filled = { rowsWritten: 0, bytes: 0 };
      for (let from = 0; from < runs; from += 1000) {
        const reply = await tenant.post("/bench/fill", { from, to: Math.min(runs, from + 1000) });
        if (reply.status !== 200) throw new Error(`No runs were added: ${reply.body}`);
        filled = { ...reply.body, rowsWritten: filled.rowsWritten + reply.body.rowsWritten };
      }
      await tenant.get("/v1/runs");
      tenants.push({ ...tenant, ...filled });
    }
    const readings = new Map<string, Reading[]>();
    for (const search of [...SEARCHES, ...summaries]) {
      const route = summaries.includes(search) ? search : `runs?limit=20&${search}`;
      const taken = tenants.map(() => ({ ms: [] as number[], rowsRead: 0, found: 0 }));
      // The tenants take turns, so that neither has the warmer process.
      for (let sample = 0; sample < samples; sample++) {
        for (const [at, tenant] of tenants.entries()) {
          const started = performance.now();
          const { body, headers } = await tenant.get(`/v1/${route}`);
          const ms = [...(taken[at]?.ms ?? []), performance.now() - started];
          taken[at] = { ms, rowsRead: Number(headers.get("rows-read")), found: body.data.length };
        }
      }
      readings.set(
        search,
        taken.map((each) => ({ ...each, ms: median(each.ms) })),
      );
    }
    const { rowsWritten = 0, bytes = 0 } = tenants.at(-1) ?? {};
    return { readings, rowsPerRun: rowsWritten / sizes[1], bytesPerRun: bytes / sizes[1] };
  } finally {
    await baton.close();
    rmSync(bundle, { recursive: true });
  }
}

export async function measureRunSearch(): Promise<Figure[]> {
  const { readings, rowsPerRun, bytesPerRun } = await readSearches([10_000, 100_000], 9, SUMMARIES);
  const pages = [...readings].flatMap(([search, [few, many]]) =>
    few && many
      ? {
          figure: `${SUMMARIES.includes(search) ? "A summary" : "A page"} of 10,000 and 100,000 runs: ${search || "no filter"}`,
          value: `${amount(few.ms, "ms")} and ${amount(many.ms, "ms")} (${times(many.ms, few.ms)}); ${few.rowsRead} and ${many.rowsRead} rows read`,
          target: SUMMARIES.includes(search) ? undefined : "at most 2 times",
        }
      : [],
  );
  return [
    ...pages,
    { figure: "Rows that the index writes for a run", value: rowsPerRun },
    { figure: "Bytes that it stores for a run", value: Math.round(bytesPerRun) },
  ];
}
