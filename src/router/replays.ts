import { randomUUID } from "node:crypto";
import { BatonError, isBatonError } from "../api/errors.ts";
import { hashJson } from "../api/hash.ts";
import { isReplaySession } from "../api/names.ts";
import { Replay, ReplayRequest } from "../api/replays.ts";
import { REPLAY_KEY } from "../runs/replay/recording.ts";
import { reportOf } from "../runs/replay/report.ts";
import { newRunId } from "../runs/session/admit.ts";
import { replayPrefixOf } from "../tenants/admission/session-list.ts";
import { type AppContext, callersSession, callersTenant } from "./context.ts";
import { route } from "./route.ts";
import { IDEMPOTENT, idempotencyOf } from "./sessions.ts";

export const replayRoutes = [
  route(
    "POST /replays",
    {
      id: "startReplay",
      summary: "Run a candidate against a past run, with no call sent",
      body: ReplayRequest,
      headers: IDEMPOTENT,
      replies: { 200: Replay, 202: Replay },
    },
    async (context, { body }) => {
      const replay = await reportOn(context, await start(context, body));
      return Response.json(replay, { status: replay.verdict ? 200 : 202 });
    },
  ),
  route(
    "GET /replays/{id}",
    { id: "getReplay", summary: "Read a replay's report", replies: { 200: Replay } },
    (context, { id }) => reportOn(context, id),
  ),
];

/** Gives the name of the replay's session, which a repeated Idempotency-Key finds again. */
async function start(context: AppContext, { background, ...asked }: ReplayRequest) {
  const { session: original, run, agent, agent_version, keep_going: keepGoing } = asked;
  if (isReplaySession(original)) {
    throw new BatonError("not_replayable", "That is a replay. Name the run that it replayed.");
  }
  const { key = randomUUID() } = idempotencyOf(context, asked) ?? {};
  const session = replayPrefixOf(original) + hashJson([key, run], 24);
  const point = await callersSession(context, original).startingPoint(run);
  const { request, startedAt, scheduled, attached } = point;
  const candidate = agent ?? request.agent;
  // Positions in a pool mean nothing to another conductor.
  const workers = candidate === request.agent ? request.workers : undefined;
  await callersSession(context, session).startRun(
    { tenant: context.var.caller.tenant, session, replayOf: original },
    {
      id: newRunId(),
      request: { ...request, agent: candidate, agent_version, workers },
      idempotency: { key: REPLAY_KEY, fingerprint: hashJson(asked) },
      replay: { session: original, run, startedAt, keepGoing },
      ...{ startingPoint: point, lent: attached, scheduled },
    },
    { mode: background ? "background" : "wait" },
  );
  return session;
}

async function reportOn(context: AppContext, id: string): Promise<Replay> {
  const gone = new BatonError(
    "not_found",
    `There is no replay "${id}". It is erased after 7 days, or with the session that it replayed.`,
  );
  const orNull = (error: unknown) =>
    isBatonError(error, "not_found") ? null : Promise.reject(error);
  const candidate = await callersSession(context, id).recording().catch(orNull);
  if (!candidate?.replay) throw gone;
  const { session, run } = candidate.replay;
  const original = await callersSession(context, session).recording(run).catch(orNull);
  const download = (session: string, name: string) =>
    callersSession(context, session).getFile(name).catch(orNull);
  if (original) return reportOf(original, candidate, download);
  // It began while that session was being erased, and so was missed.
  await callersTenant(context).deleteSession(id).catch(orNull);
  throw gone;
}
