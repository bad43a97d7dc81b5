import { isBatonError } from "../../api/errors.ts";
import type { Answer } from "../../api/waits.ts";
import { answerKey, authorizationKey, type WaitKey } from "../journal/keys.ts";
import type { Attempt } from "./attempt.ts";
import type { EffectScope } from "./effect-scope.ts";
import { type Question, wait } from "./wait.ts";

type Asked = Extract<Question, { kind: "authorization" }>;

const shared = new WeakMap<Attempt, Map<WaitKey, Promise<Answer>>>();

/**
 * Waits, if the server is `per_user`, until the run's user has a credential for it. All of a run's
 * calls to one server share one wait. A user who declines is not asked again in that run.
 */
export async function requireCredential(
  scope: EffectScope,
  server: string,
): Promise<"ready" | "no_user" | "not_authorized"> {
  const { attempt, servers } = scope;
  const { record } = attempt;
  // A server that has gone is for the call itself to report.
  const check = () =>
    servers.check(server, record.settings.user).catch((error) => {
      if (!isBatonError(error)) throw error;
    });
  let checked: { nth: number; url: string } | undefined;
  for (let nth = 0; ; ) {
    const key = authorizationKey(server, nth);
    const asked = record.find(key)?.event.wait;
    const answer = asked && record.find(answerKey(asked.id))?.event.answer;
    if (answer?.outcome === "approved") nth++;
    else if (!answer && (asked || checked?.nth === nth)) {
      await waitForCredential(scope, key, {
        kind: "authorization",
        server,
        url: checked?.url ?? "",
      });
    } else {
      const access = await attempt.readAhead(check);
      if (access === null) return "no_user";
      if (!access || "id" in access) return "ready";
      if (answer) return "not_authorized";
      checked = { nth, url: access.url };
    }
  }
}

/**
 * The tenant ends this wait when a credential is saved. It is told of the wait only once that is
 * stored, so its news cannot come too soon, and a replay tells it again. A worker's wait is ended
 * by its parent, which has the same one open.
 */
export function waitForCredential(
  { attempt, services }: EffectScope,
  key: WaitKey,
  question: Asked,
): Promise<Answer> {
  const { user, parent } = attempt.record.settings;
  const isOver = async () =>
    user === undefined ||
    !(await services.tenant.watchCredential({ user, server: question.server }, services.session));
  const waits = shared.get(attempt) ?? new Map<WaitKey, Promise<Answer>>();
  const answer =
    waits.get(key) ?? wait(attempt, key, () => question, { isOver: parent ? undefined : isOver });
  shared.set(attempt, waits.set(key, answer));
  return answer;
}
