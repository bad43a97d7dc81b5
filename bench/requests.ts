import { setTimeout as sleep } from "node:timers/promises";
import { hasEnded, type Run } from "../src/api/runs.ts";
import type { Client } from "../test/support/baton.ts";

const POLL_MS = 250;

/** The body of a reply. A refusal is thrown. */
export async function bodyOf<Body>(reply: ReturnType<Client["get"]>): Promise<Body> {
  const { status, body } = await reply;
  if (status >= 300) throw new Error(`Baton answered ${status}: ${JSON.stringify(body)}`);
  return body;
}

/** Polls until the run ends or waits, since a real model can outlast an HTTP client's patience. */
export async function runInBackground(tenant: Client, session: string, body: object): Promise<Run> {
  let run = await bodyOf<Run>(tenant.post(`${session}/runs`, { ...body, background: true }));
  while (!hasEnded(run.status)) {
    for (const { id } of run.waiting_for) {
      await bodyOf(
        tenant.post(`${session}/runs/${run.id}/resume`, { id, approve: true, background: true }),
      );
    }
    await sleep(POLL_MS);
    run = await bodyOf<Run>(tenant.get(`${session}/runs/${run.id}`));
  }
  return run;
}
