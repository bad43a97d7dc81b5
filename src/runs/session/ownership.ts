import { BatonError } from "../../api/errors.ts";
import { isReplaySession, REPLAY_PREFIX, TEMPORARY_PREFIX } from "../../api/names.ts";
import type { Submission } from "./admit.ts";

// Whose a session is, and who may reach it. A tenant's sessions share one space of names, and a
// user's token picks its own. So a session that such a token began is `claimedBy` that user, and
// takes nothing from a caller who may have meant the name for someone else.

/** Which session an object is. An alarm comes with no caller to say, so this is stored. */
export interface SessionAddress {
  /** The internal id. */
  tenant: string;
  session: string;
  /** The end user whose token began it, or in a call, whose token is calling. */
  claimedBy?: string;
  /** The end user whom a key uploaded a file for, before there was a run to say whose it is. */
  uploadedFor?: string;
  /** For a replay and its workers: the session of the past run, whose files they read. */
  replayOf?: string;
}

export interface Ownership {
  /** Null if its first run had no user, and undefined until there is a run. */
  user: string | null | undefined;
  claimedBy?: string;
}

/** The holder of a token: a user's, or with no `user`, one for this session. */
export interface Visitor {
  user?: string;
  session: string;
}

export const noSuchSession = () =>
  new BatonError("not_found", "There is no such session. Its first run creates it.");

/**
 * The one check of a token against a session. `stored` is undefined if there is no session yet.
 * Another's session is refused as a missing one is, or for a call that `creates`, as a name that
 * the app keeps for itself is.
 */
export function checkVisitor(
  stored: Ownership | undefined,
  { user, session }: Visitor,
  creates: boolean,
): void {
  if (user === undefined) {
    if (stored?.claimedBy !== undefined) throw claimed("Make the token for another session");
    return;
  }
  // A replay is listed as its user's only so that their deletion covers it.
  const isTheirs = (stored?.user ?? stored?.claimedBy) === user && !isReplaySession(session);
  if (stored ? isTheirs : mayBegin(user, session)) return;
  if (!creates) throw noSuchSession();
  throw new BatonError(
    "not_found",
    'This user has no such session, and may not begin one of that name. Choose a random name, with no ":" in it.',
  );
}

/** Baton's own names have a colon, and an app that gives its names one has them to itself. */
function mayBegin(user: string, session: string): boolean {
  if (!session.includes(":")) return true;
  return session.startsWith(`${user}:`) && !session.startsWith(TEMPORARY_PREFIX);
}

/** Lists and erasure find replays' sessions by their names, so nothing else may go into one. */
export function refuseReplayName(session: string): void {
  if (!isReplaySession(session)) return;
  throw new BatonError(
    "conflict",
    `A session whose name begins with "${REPLAY_PREFIX}" is a replay's, and takes no other run and no upload. Use another session.`,
  );
}

const claimed = (fix: string) =>
  new BatonError(
    "conflict",
    `An end user began this session with their own token, and can read it. ${fix}: a name with ":" in it, such as "ticket:7", is closed to users' tokens.`,
  );

type Naming = Pick<Submission, "anonymous" | "job" | "userIsHint"> & { request: { user?: string } };

/** The submission, or the upload, with its session's user. */
export function forOwner<Sent extends Naming>(
  stored: Ownership | undefined,
  submission: Sent,
): Sent {
  const { request, anonymous, job, userIsHint } = submission;
  const owner = stored?.claimedBy ?? stored?.user;
  if (owner === undefined || owner === (request.user ?? null)) return submission;
  const withUser = (user?: string) => ({ ...submission, request: { ...request, user } });
  if (owner === null && userIsHint) return withUser(undefined);
  if (owner !== null && request.user === undefined && !anonymous) {
    if (stored?.claimedBy === undefined || job) return withUser(owner);
    throw claimed("If the run is for them, give its user. If not, use another session");
  }
  const whose = owner === null ? "began with no user" : "belongs to another user";
  throw new BatonError(
    "conflict",
    `This session ${whose}, and its runs share their messages. Use another session.`,
  );
}
