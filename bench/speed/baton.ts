import { type BatonOptions, startBaton } from "../../test/support/baton.ts";
import { type Isolate, inspectIsolate } from "../isolate.ts";
import { save } from "../rig.ts";
import { timed } from "../statistics.ts";
import { watchWorkerd } from "../workerd.ts";
import type { Mocks } from "./job.ts";
import { type Dialect, timeRun, withSide } from "./side.ts";

export const EVENTS: Dialect<{ type: string; output?: unknown }> = {
  isOutput: ({ type }) => type.startsWith("model."),
  answerOf: (events) => events.find(({ type }) => type === "run.completed")?.output,
};

/** A crowd of 1,000 on a slow machine queues for longer than the default timeouts. */
const PATIENT = { timeout_seconds: 900 };

/** The built Worker, with one tenant whose agent has the mocks. */
export async function startBatonSide(mocks: Mocks, options: BatonOptions = {}) {
  const [baton, workerd] = await watchWorkerd(() => startBaton(options));
  const tenant = await baton.createTenant();
  // The context holds a session of 200 runs whole, so compaction never shortens the job.
  const endpoint = { base_url: mocks.modelUrl, model: "scripted", context_tokens: 200_000 };
  await save(tenant, "/v1/endpoints/model", { ...endpoint, ...PATIENT });
  const server = { url: mocks.serverUrl, ...PATIENT };
  const savingMs = await timed(() => save(tenant, "/v1/servers/svc", server));
  await save(tenant, "/v1/agents/agent", { kind: "tools", model: "model" });
  const headers = { authorization: `Bearer ${tenant.key}` };
  return {
    name: "Baton" as const,
    workerd,
    baton,
    tenant,
    /** How long the server took to save, which lists and indexes its tools. */
    savingMs,
    run: (session: string) => timeRun(`${baton.url}/v1/sessions/${session}/runs`, EVENTS, headers),
    close: baton.close,
  };
}

export type BatonSide = Awaited<ReturnType<typeof startBatonSide>>;

/** A fresh Baton whose isolate's memory can be read. */
export function withInspectedBaton<Result>(
  mocks: Mocks,
  use: (side: BatonSide, isolate: Isolate) => Promise<Result>,
): Promise<Result> {
  return withSide(startBatonSide(mocks, { inspectorPort: 0 }), async (side) => {
    const isolate = await inspectIsolate(side.baton.worker());
    return use(side, isolate).finally(isolate.close);
  });
}
