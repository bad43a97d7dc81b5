import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Run } from "../../src/api/runs.ts";
import type { Usage } from "../../src/api/usage.ts";
import { DENIED, SCENARIOS } from "./scenarios.ts";
import { insist, type Job, type Stage } from "./stage.ts";

const OUTCOMES = ["run.completed", "run.failed", "run.cancelled"];

interface Facts {
  job: Job;
  runs: Run[];
  run: Run;
  events: { seq: number; type: string; at: string; [field: string]: unknown }[];
  outcomes: Record<string, string>;
  announced: Stage["deliveries"];
}

/**
 * Holds a job to the promises. `lost` and `repeated` list the ways in which it broke them, and
 * `unknown` the calls that it reported as interrupted.
 */
export async function audit(stage: Stage, job: Job) {
  const read = (route: string) =>
    insist(() => stage.tenant.get(`/v1/sessions/${job.name}/${route}`));
  const { data: runs } = await read("runs");
  const { data: events } = await read("events");
  const [run] = runs;
  const outcomes = Object.fromEntries(
    [...String(run.output).matchAll(/(\w+)=(\w+)/g)].map((match) => match.slice(1)),
  );
  const announced = stage.deliveries.filter(
    ({ type, data }) => data.session === job.name && OUTCOMES.includes(type),
  );
  const facts: Facts = { job, runs, run, events, outcomes, announced };
  const named = (problems: (string | false)[]) =>
    problems.filter(Boolean).map((text) => `${job.name}: ${text}`);
  return {
    ...facts,
    lost: named([...job.errors, ...losses(facts), ...wrongOutcomes(facts)]),
    repeated: named(repeats(facts)),
    unknown: Object.keys(outcomes).filter((call) => outcomes[call] === "unknown"),
  };
}

function losses({ job, run, events, announced }: Facts) {
  const types = events.map((event) => event.type);
  const count = (type: string) => types.filter((each) => each === type).length;
  return [
    !job.announced && "its end was not announced",
    run.id !== job.run?.id && "the run that was accepted is gone",
    run.status !== "completed" && `it is ${run.status}: ${JSON.stringify(run.error)}`,
    !OUTCOMES.includes(types.at(-1) ?? "") && `its last event is ${types.at(-1)}`,
    events.some((event, index) => event.seq !== index + 1) && "seq has a gap",
    count("tool.called") !== count("tool.returned") && "a call has no result",
    announced.some(({ data }) => !isDeepStrictEqual(data, run)) && "a callback tells another story",
  ];
}

function wrongOutcomes({ job, outcomes }: Facts) {
  return SCENARIOS[job.agent].calls.map((call) => {
    const served = job.served.get(call) ?? [];
    const allowed =
      call === DENIED
        ? [served.length === 0 && "denied"]
        : [served.at(-1), !call.startsWith("look") && "unknown"];
    const right = outcomes[call] && allowed.includes(outcomes[call]);
    return !right && `${call} gave ${outcomes[call]}, and the server gave [${served}]`;
  });
}

function repeats({ job, runs, run, events, announced }: Facts) {
  const { calls, replies } = SCENARIOS[job.agent];
  const traces = JSON.stringify([events, job.prompts]);
  const once = events
    .filter(({ type }) =>
      /^(run\.(queued|started|completed|failed)|cell\.|step\.|workflow\.)/.test(type),
    )
    .map(({ type, turn, round, step }) => [type, turn, round, step].join(" "));
  const { model_calls, tool_calls } = run.usage;
  return [
    events.filter(({ type, wait }) => type === "wait.started" && Object(wait).kind === "question")
      .length > 1 && "its question was asked again",
    runs.length > 1 && `it ran ${runs.length} times`,
    new Set(once).size < once.length && `an event came twice: ${once}`,
    new Set(announced.map(({ id }) => id)).size > 1 && "its end was announced under two ids",
    model_calls > replies && `it paid for ${model_calls} replies`,
    tool_calls > calls.filter((call) => call !== DENIED).length && `it made ${tool_calls} calls`,
    ...[...job.served].map(([what, receipts]) => {
      if (/^(pay|wire)\d/.test(what)) return receipts.length > 1 && `${what} was sent again`;
      const finished = receipts.slice(0, -1).some((receipt) => traces.includes(receipt));
      return finished && `${what} was asked for again after it had finished`;
    }),
  ];
}

/** What the tenant has counted, and the sum of the runs' own usage, once the two agree or never will. */
export async function settledUsage(stage: Stage, audits: Facts[]) {
  const rounded = (usage: Usage) => ({ ...usage, cost: Number(usage.cost.toFixed(6)) });
  const sum = (field: keyof Usage) =>
    audits.reduce((total, { run }) => total + (run.usage[field] ?? 0), 0);
  const fields = Object.keys(audits[0]?.run.usage ?? {}) as (keyof Usage)[];
  const own = rounded(Object.fromEntries(fields.map((field) => [field, sum(field)])) as Usage);
  for (let tries = 1; ; tries++) {
    const { total } = await insist(() => stage.tenant.get("/v1/usage?from=2020-01-01"));
    const counted = rounded(total);
    if (isDeepStrictEqual(counted, own) || tries === 150) return { counted, own };
    await sleep(100);
  }
}

/** Plays the jobs at once, and audits each only when all have ended. */
export async function playAndAudit(stage: Stage, jobs: Job[]) {
  await Promise.all(jobs.map((job) => stage.play(job)));
  const audits = await Promise.all(jobs.map((job) => audit(stage, job)));
  const broken = audits.flatMap(({ lost, repeated }) => [...lost, ...repeated]);
  return { audits, broken: [...broken, ...(await misindexed(stage, audits))] };
}

/** The jobs whose one run a search never comes to show as its session does. */
async function misindexed(stage: Stage, audits: Facts[]): Promise<string[]> {
  const wrong = [];
  let tries = 0;
  for (const { job, run } of audits) {
    const expected = [{ ...run, escalated: false, clipped: false }];
    const found = async () =>
      (await insist(() => stage.tenant.get(`/v1/runs?session=${job.name}`))).data;
    while (!isDeepStrictEqual(await found(), expected) && ++tries < 150) await sleep(100);
    if (tries >= 150) wrong.push(`${job.name}: the index has ${JSON.stringify(await found())}`);
  }
  return wrong;
}
