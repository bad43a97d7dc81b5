import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Run } from "../../src/api/runs.ts";
import type { Baton } from "../support/baton.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { startReceiver } from "./receiver.ts";
import { insist } from "./stage.ts";

/** A restart takes longer than the first's period. The second's runs queue in one session. */
const SCHEDULES = [
  { name: "fast", seconds: 1, fields: {} },
  { name: "slow", seconds: 3, fields: { session: "slow", user: "ada" } },
];
/** Long enough for kills to find scheduled runs under way. */
const LATENCY_MS = 300;
const PATIENCE_MS = 120_000;

const dueOf = (run: Run) => Date.parse(String(run.metadata.due_at));

/** Gives the first result that is not false, or false once patience has run out. */
async function patiently<Result>(attempt: () => Promise<Result | false> | Result | false) {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    const result = await attempt();
    if (result !== false || Date.now() > end) return result;
  }
}

/** A tenant whose schedules start runs on a scripted model, with no request to prompt them. */
export async function startSchedules(baton: Pick<Baton, "createTenant">) {
  const tenant = await baton.createTenant();
  const model = await startScriptedModel(() => sleep(LATENCY_MS, "Done."));
  const receiver = await startReceiver();
  const get = (route: string) => insist(() => tenant.get(`/v1/${route}`));
  const put = (route: string, body: object) => insist(() => tenant.put(`/v1/${route}`, body));
  await put("endpoints/model", { base_url: model.url, model: "scripted" });
  await put("agents/agent", { kind: "tools", model: "model" });

  const common = { agent: "agent", input: "Go.", overlap: "allow", callback: receiver.callback };
  const schedules = await Promise.all(
    SCHEDULES.map(async ({ name, seconds, fields }) => {
      const config = { ...common, ...fields, cron: `*/${seconds} * * * * *` };
      const { next_run_at } = await put(`schedules/${name}`, config);
      return { name, period: 1000 * seconds, first: Date.parse(next_run_at) };
    }),
  );

  async function all(route: string) {
    const items = [];
    for (let after = ""; ; ) {
      const { data, next } = await get(`${route}?limit=100${after}`);
      items.push(...data);
      if (next === null) return items;
      after = `&after=${next}`;
    }
  }

  const announced = (run: Run) => receiver.deliveries.filter(({ data }) => data.id === run.id);

  /** The ways in which a run did not end properly. */
  async function faultsOf({ session, id }: Run, events: { run: string; type: string }[]) {
    const run = await get(`sessions/${session}/runs/${id}`);
    const types = events.filter((event) => event.run === id).map(({ type }) => type);
    const ids = new Set(announced(run).map((delivery) => delivery.id));
    const once = ["run.queued", "run.started", "model.replied", "run.completed"];
    return [
      run.output !== "Done." && `it is ${run.status}: ${JSON.stringify(run.error)}`,
      ...once.map(
        (type) => types.filter((each) => each === type).length !== 1 && `not one ${type}`,
      ),
      ids.size !== 1 && `its end was announced under ${ids.size} ids`,
      announced(run).some(({ data }) => !isDeepStrictEqual(data, run)) && "its callback differs",
    ].flatMap((fault) => (fault ? `${id} of ${session}: ${fault}` : []));
  }

  return {
    /**
     * Stops the schedules once each has shown that it still works, and holds them to their promises
     * for every time that was due until now. The runs are read from the sessions, not the index.
     */
    async audit() {
      const until = Date.now();
      for (const { name } of schedules) {
        await patiently(
          async () => Date.parse((await get(`schedules/${name}`)).last_run?.due_at) > until,
        );
        await insist(() => tenant.delete(`/v1/schedules/${name}`));
      }
      const runs: (Run & { events: { type: string; at: string }[] })[] = [];
      const faults: string[][] = [];
      for (const { name } of await all("sessions")) {
        // One that was admitted as its schedule was deleted is listed a moment before it exists.
        await patiently(async () => (await tenant.get(`/v1/sessions/${name}/runs`)).status === 200);
        const own: Run[] = (await all(`sessions/${name}/runs`)).filter((r) => dueOf(r) <= until);
        await patiently(() => own.every((run) => announced(run).length > 0));
        const events = await all(`sessions/${name}/events`);
        for (const run of own) {
          faults.push(await faultsOf(run, events));
          runs.push({ ...run, events: events.filter((event) => event.run === run.id) });
        }
      }
      const times = schedules.map((schedule) => {
        const own = runs.filter(({ metadata }) => metadata.schedule === schedule.name);
        const starts = own.map((run) => ({ due: dueOf(run), at: Date.parse(run.created_at) }));
        return accountFor({ ...schedule, until }, starts);
      });
      return {
        runs,
        broken: faults.filter((each) => each.length > 0),
        missed: times.flatMap(({ missed }) => missed),
        extra: times.flatMap(({ extra }) => extra),
        late: times.flatMap(({ late }) => late),
      };
    },
    close: () => Promise.all([model.close(), receiver.close()]),
  };
}

type Start = { due: number; at: number };

/**
 * Each due time must have one run, which also stands for the later times that passed before it
 * began. Those runs are `late`. A second run for any of these times is `extra`.
 */
export function accountFor(
  { period, first, until }: Record<"period" | "first" | "until", number>,
  starts: Start[],
) {
  const left = new Set(starts);
  const byDue = Map.groupBy(starts, ({ due }) => due);
  const missed: number[] = [];
  const late: Start[] = [];
  for (let due = first; due <= until; due += period) {
    const [start] = byDue.get(due) ?? [];
    if (!start || start.at < due) {
      missed.push(due);
      continue;
    }
    left.delete(start);
    const passed = Math.floor((start.at - due) / period);
    if (passed > 0) late.push(start);
    due += passed * period;
  }
  return { missed, late, extra: [...left] };
}
