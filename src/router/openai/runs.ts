import { randomBytes } from "node:crypto";
import { BatonError, isBatonError } from "../../api/errors.ts";
import { hashJson } from "../../api/hash.ts";
import { Name, TEMPORARY_PREFIX, UserId } from "../../api/names.ts";
import { type ChatRequest, SESSION_HEADER } from "../../api/openai.ts";
import { ifMissing } from "../chat/chat.ts";
import { type AppContext, callersSession, callersTenant } from "../context.ts";
import { unlessRefused, uploadAll } from "../inline-files.ts";
import { RunHandle } from "../run-handle.ts";
import { IdempotencyKey } from "../sessions.ts";
import { validate } from "../validation.ts";
import { takeAttachments } from "./attachments.ts";
import { inputOf, replyIn, runToCollect, schemaOf } from "./input.ts";

// A run's id is a digest of its request and then random digits, so that a retry can find it. A
// session that stands alone is named by the same digits.

const ONE_OFF = `${TEMPORARY_PREFIX}chat-`;
/** OpenAI's clients wait ten minutes for a reply, and try twice more. */
const RETRY_WINDOW_MS = 30 * 60_000;
const SEARCHED = 1000;

const digits = (...parts: unknown[]) => hashJson(parts, 32);

/** The run that a request is for, and the call that starts it unless it has begun. */
export async function runFor(
  context: AppContext,
  sent: ChatRequest,
): Promise<{ handle: RunHandle; start(): Promise<unknown> }> {
  const { req } = context;
  const named = validate(
    Name.optional(),
    req.header(SESSION_HEADER) || undefined,
    "X-Baton-Session",
  );
  const key = validate(IdempotencyKey, req.header("idempotency-key"), "Idempotency-Key");
  const { request, attachments, latest } = takeAttachments(sent, named !== undefined);
  const handleOf = (id: string) =>
    new RunHandle(context, named ?? ONE_OFF + id.slice("run_".length), id);

  const user = UserId.safeParse(request.user).data;
  // A file is stored before its run is checked, so it must say whose it is.
  if (named && request.user && attachments.length > 0) validate(UserId, request.user, "user");
  // Someone whose id Baton cannot hold is not taken for the session's user.
  const standing = { userIsHint: true, anonymous: Boolean(request.user) };
  // A chat's text names the run to go on with, and its user may have written that.
  const ownRun = async (handle: RunHandle) => {
    const run = await handle.get().catch(explainGone);
    if (run.user === null || !request.user || run.user === user) return run;
    return explainGone(new BatonError("not_found", "It is another user's."));
  };

  const collected = runToCollect(request);
  if (collected) {
    const handle = handleOf(collected);
    return { handle, start: () => ownRun(handle) };
  }
  const replied = replyIn(request);
  if (replied) {
    const handle = handleOf(replied.run);
    const answer = { outcome: "replied", reply: replied.reply, finish_reason: "stop" } as const;
    const start = async () => {
      const { waiting_for } = await ownRun(handle);
      // A question that has expired or was answered elsewhere leaves only the run to collect.
      const isOpen = waiting_for.some(({ id, kind }) => id === replied.wait && kind === "question");
      if (!isOpen) return;
      // The run has the earlier messages' files, and may have changed them.
      await uploadAll(context, handle.session, latest, user);
      const files = latest.length > 0 ? latest.map(({ name }) => name) : undefined;
      await handle.answer(replied.wait, { ...answer, ...(files && { files }) });
    };
    return { handle, start };
  }
  const input = inputOf(request, named !== undefined);
  const output_schema = schemaOf(request);
  const contents = attachments.map(({ digest }) => digest);
  const asked = [
    input,
    ...(output_schema ? [output_schema] : []),
    ...contents,
    ...(user ? [{ user }] : []),
  ];
  const fingerprint = digits(context.var.caller.keyHash, request.model, request.messages, ...asked);
  const stem = fingerprint.slice(0, 12);
  const id = key
    ? `run_${digits(key)}`
    : ((await retriedRun(context, named, stem)) ?? `run_${stem}${randomBytes(10).toString("hex")}`);
  const handle = handleOf(id);
  const idempotency = key ? { key, fingerprint: digits(request.model, ...asked) } : undefined;
  const files = attachments.length > 0 ? attachments.map(({ name }) => name) : undefined;
  const start = async () => {
    // A repeat must not put its files back over what the run has made of them.
    const isNew = files && !(await handle.get().catch(ifMissing));
    if (isNew) await uploadAll(context, handle.session, attachments, user);
    await handle.start(request.model, input, idempotency, { output_schema, files, user }, standing);
  };
  // Only here does each try have a session of its own.
  if (!files || named || key) return { handle, start };
  const discard = async () =>
    (await handle.get().catch(ifMissing)) ?? callersTenant(context).deleteSession(handle.session);
  return { handle, start: () => unlessRefused(start, discard) };
}

/** OpenAI's clients send a request again when its reply is late or lost, and mark it so. */
async function retriedRun(context: AppContext, named: string | undefined, stem: string) {
  if (!(Number(context.req.header("x-stainless-retry-count")) > 0)) return undefined;
  const recent = await (named ? runsIn(context, named) : oneOffRuns(context));
  return recent.find(
    ({ run, at }) => run.startsWith(`run_${stem}`) && Date.now() - Date.parse(at) < RETRY_WINDOW_MS,
  )?.run;
}

async function oneOffRuns(context: AppContext): Promise<{ run: string; at: string }[]> {
  const { data } = await callersTenant(context).listSessions({ limit: SEARCHED });
  return data
    .filter(({ name }) => name.startsWith(ONE_OFF))
    .map(({ name, created_at }) => ({ run: `run_${name.slice(ONE_OFF.length)}`, at: created_at }));
}

async function runsIn(context: AppContext, name: string): Promise<{ run: string; at: string }[]> {
  try {
    const session = callersSession(context, name);
    const { last_seq } = await session.summary();
    const events = [];
    for (let after: number | null = Math.max(0, last_seq - SEARCHED); after !== null; ) {
      const page = await session.listEvents(after, SEARCHED);
      events.push(...page.data.map(({ run, at }) => ({ run, at })));
      after = page.next as number | null;
    }
    return events.reverse();
  } catch (error) {
    if (isBatonError(error, "not_found")) return [];
    throw error;
  }
}

function explainGone(error: unknown): never {
  if (!isBatonError(error, "not_found")) throw error;
  const message = "The run to continue is not there: it was erased, or is in another session.";
  throw new BatonError("not_found", `${message} Ask again in a new chat.`);
}
