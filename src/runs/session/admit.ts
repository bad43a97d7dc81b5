import { BatonError, invalidField } from "../../api/errors.ts";
import type { FileRef } from "../../api/files.ts";
import type { Grade, Job } from "../../api/grades.ts";
import { LIMITS } from "../../api/limits.ts";
import type { RunRequest } from "../../api/runs.ts";
import type { ToolCall } from "../../api/servers.ts";
import type { TraceContext } from "../../api/tracing.ts";
import { boundQuery } from "../../loader/search/search-terms.ts";
import type { Admission, Lease } from "../../tenants/admission/admission.ts";
import { ServerConnections } from "../effects/servers.ts";
import {
  agentJob,
  type NewRun,
  type Parent,
  type ReplaySettings,
  type RunRow,
  type SlackOrigin,
} from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { checkOutputSchema } from "../output/typed-output.ts";
import type { StartingPoint } from "../replay/starting-point.ts";
import type { SearchedAdmission, SessionServices } from "../session-services.ts";
import { traceOf } from "../tracing/ids.ts";
import { admissionEntry } from "../views/index-entry.ts";
import { checkAgent } from "./answers.ts";

/** An admission, and what the tenant's index was told with it. */
type Admitted = Admission & { createdAt: number; queued: boolean };

/** A request for a run. Sending the same one again starts nothing new. */
export interface Submission {
  id: string;
  request: RunRequest;
  idempotency?: NewRun["idempotency"];
  parent?: Parent;
  /** A worker's attachments. */
  lent?: FileRef[];
  /** Its sender may end the runs of only these agents. */
  heldTo?: string[];
  /** An outsider may have chosen the session's name, so the run takes on no user's rights. */
  anonymous?: boolean;
  /** Its `user` is dropped, not refused, in a session that began with none. */
  userIsHint?: boolean;
  /** Its user's, if their token or their schedule sent it, which must not outlive them. */
  epoch?: string;
  slack?: SlackOrigin;
  /** The caller's span. */
  trace?: TraceContext;
  scheduled?: true;
  /** Only this makes the run a replay. */
  replay?: ReplaySettings;
  /** What the new session of a replay begins with. */
  startingPoint?: StartingPoint;
  /** Absent if the run is `request.agent`'s. */
  job?: Job;
}

export function newRunId(): string {
  return `run_${crypto.randomUUID().replaceAll("-", "")}`;
}

/** The run that an earlier copy of this submission started. */
export function repeatOf(store: SessionStore, { id, idempotency }: Submission): RunRow | undefined {
  const earlier = idempotency && store.runs.withIdempotencyKey(idempotency.key);
  if (earlier && earlier.fingerprint !== idempotency.fingerprint) {
    throw new BatonError(
      "conflict",
      `This Idempotency-Key started ${earlier.id} with another body. Send that body, or a new key.`,
    );
  }
  return earlier ?? store.runs.get(id);
}

/** Refuses a run that the session has no room for, before its tenant counts it. */
export function checkRoom(open: RunRow[], { request, heldTo }: Submission): void {
  const { if_busy } = request;
  if (if_busy === "interrupt") {
    const fix = 'To wait for the run of another, set if_busy to "queue"';
    for (const run of open) checkAgent(heldTo, run.agent, fix);
  }
  if (open[0] && if_busy === "reject") {
    const fix = 'Wait for it, cancel it, or set if_busy to "queue"';
    throw new BatonError("conflict", `The session is busy with ${open[0].id}. ${fix}.`);
  }
  const queued = open.filter((run) => run.status === "queued").length;
  if (if_busy === "queue" && queued >= LIMITS.queuedRuns) {
    const message = `The session has ${queued} runs queued, which is the limit. Wait for some to end, or use another session.`;
    throw new BatonError("rate_limited", message, 1);
  }
}

/** Asks the tenant for the run's configuration, which also lists the session there. */
export async function admit(
  services: SessionServices,
  submission: Submission,
  startsNow: boolean,
): Promise<Admitted> {
  const { id, request, parent, job } = submission;
  const replay = submission.replay !== undefined;
  const child = parent !== undefined;
  const grade = job?.kind === "grader" ? job.grade : request.grade;
  checkOutputSchema(request.output_schema);
  await checkNamedCalls(services, request.setup, grade);
  const told = { createdAt: Date.now(), queued: !startsNow };
  const admission: SearchedAdmission = await services.tenant.admit({
    session: services.session,
    run: id,
    agent: request.agent,
    agentVersion: request.agent_version,
    user: request.user,
    epoch: submission.epoch,
    job: job?.kind,
    judge: job && job.kind !== "grader" ? job.request.model : grade?.judge,
    policy: request.policy,
    workers: request.workers,
    child,
    replay,
    startsNow,
    task: startsNow ? boundQuery(request.input) : undefined,
    entry:
      child || job || replay
        ? undefined
        : admissionEntry({ id, session: services.session }, request, told),
  });
  if (admission.search) services.expectSearch(admission.catalogVersion, admission.search);
  return { ...admission, ...told };
}

/** Settles what the run will keep to its end. */
export async function prepare(
  services: SessionServices,
  { id, request, idempotency, parent, job, slack, trace: caller, scheduled, replay }: Submission,
  { config: { agent, ...config }, catalogVersion, lease, createdAt, queued, tracing }: Admitted,
): Promise<{ run: NewRun; lease: Lease | null }> {
  const {
    user,
    metadata,
    policy,
    workers,
    limits,
    grade,
    setup,
    now,
    read_only: readOnly,
  } = request;
  const callback =
    request.callback && (await services.vault.seal(JSON.stringify(request.callback)));
  // A worker is traced only if the run that it works for is. A replay's spans would pass for real calls.
  const trace =
    replay || (parent && !parent.trace)
      ? undefined
      : traceOf(tracing, parent?.trace ?? caller, [
          services.tenantId,
          services.session,
          id,
          createdAt,
        ]);
  const settings = {
    config,
    catalogVersion,
    createdAt,
    queued,
    user,
    scheduled,
    timezone: request.timezone,
    context: request.context,
    outputSchema: request.output_schema,
    metadata,
    policy,
    workers,
    limits,
    grade,
    setup,
    now,
    readOnly,
    job: job ?? agentJob(agent),
    callback,
    slack,
    parent,
    trace,
    replay,
  };
  return { run: { id, settings, idempotency }, lease };
}

/** Refuses, before the agent changes anything, a setup or a grade that no run could satisfy. */
async function checkNamedCalls(
  services: SessionServices,
  setup: ToolCall | undefined,
  { verify, calls = [] }: Grade = {},
): Promise<void> {
  const expected = calls.map((call, at) => ({ call, path: ["grade", "calls", at] }));
  const named = [
    ...(setup ? [{ call: setup, path: ["setup"] }] : []),
    ...(verify ? [{ call: verify, path: ["grade", "verify"] }] : []),
    ...expected,
  ];
  if (named.length === 0) return;

  const version = await services.tenant.catalogVersion();
  const known = await services.catalog(version).servers(named.map(({ call }) => call.server));
  for (const { call, path } of named) {
    if (known.some(({ name }) => name === call.server)) continue;
    throw invalidField(path, `there is no server "${call.server}". GET /v1/servers lists them.`);
  }

  const servers = new ServerConnections(services);
  servers.expectVersion(version);
  for (const { call, path } of expected) {
    const { server, tool } = call;
    if ((await servers.tools(server, [tool])).length === 0) {
      const fix = "Give its name as the server lists it";
      throw invalidField(path, `the server "${server}" has no tool "${tool}". ${fix}.`);
    }
    if (await servers.isReadOnly(server, tool)) {
      const fix = "Name only the calls that change something";
      throw invalidField(
        path,
        `${server}/${tool} is read-only, so its calls are not counted. ${fix}.`,
      );
    }
  }
}
