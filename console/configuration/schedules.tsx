import type { Schedule } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { moment } from "../format.ts";
import { Loaded, Problem, Status } from "../parts/states.tsx";
import { useAction, useFreshLoad } from "../requests.ts";
import { go, runLink } from "../route.ts";
import { CALLBACK_HINTS, type Kind, type PanelProps, storedCallback } from "./kind.ts";

export const schedules: Kind<Schedule> = {
  name: "schedules",
  noun: "schedule",
  lead: "Each starts a run of an agent at set times.",
  common: ["agent", "input", "cron", "timezone"],
  hints: {
    ...CALLBACK_HINTS,
    agent: { of: "agents" },
    input: { as: "prose" },
    context: { as: "prose" },
    metadata: { as: "json", placeholder: '{"team": "sales"}' },
    output_schema: { as: "json" },
    limits: { title: "Limit each run" },
    "files[]": { title: "File" },
    "workers[]": { title: "Worker", placeholder: "Its position, from 0" },
    workers: { placeholder: "All workers" },
    cron: { placeholder: "0 9 * * MON" },
    timezone: { title: "Time zone", placeholder: "Default: UTC" },
  },
  bodyOf: (schedule) => ({ ...schedule, callback: storedCallback(schedule.callback) }),
  facts: ({ agent, cron, next_run_at, last_error }) => [
    last_error && "Its last time started no run",
    `Runs ${agent}`,
    cron,
    next_run_at && `next ${moment(next_run_at)}`,
  ],
  TryIt: Times,
};

function Times({ entry }: PanelProps<Schedule>) {
  const { name, cron, timezone = "UTC", last_run, last_error } = entry;
  const { baton } = useAccess();
  const times = useFreshLoad(() => baton.schedules.times(name), [cron, timezone]);
  const { busy, error, run } = useAction();
  const start = () =>
    run(async () => {
      const started = await baton.schedules.run(name);
      go(runLink(started.session, started.run));
    });
  const clock = new Intl.DateTimeFormat(undefined, {
    dateStyle: "full",
    timeStyle: "medium",
    timeZone: timezone,
  });
  return (
    <>
      <h3>Next times, in {timezone}</h3>
      <Loaded from={times}>
        {(due) => (
          <ol class="times" aria-label="Next times">
            {due.map((time) => (
              <li key={time}>{clock.format(new Date(time))}</li>
            ))}
          </ol>
        )}
      </Loaded>
      {last_run && (
        <p class="heading">
          <a href={runLink(last_run.session, last_run.id)}>Last run, {moment(last_run.due_at)}</a>
          {last_run.status && <Status of={last_run.status} />}
        </p>
      )}
      {last_error && (
        <p class="notice">
          {moment(last_error.due_at)}: {last_error.message}
        </p>
      )}
      <Problem error={error} />
      <div class="bar">
        <button type="button" class="primary" aria-disabled={busy} onClick={start}>
          {busy ? "Starting…" : "Run now"}
        </button>
      </div>
    </>
  );
}
