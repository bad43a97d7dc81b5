import { BatonError, isBatonError } from "../../api/errors.ts";
import { hashJson } from "../../api/hash.ts";
import { hasEnded, type Run, type RunRequest } from "../../api/runs.ts";
import type { SentMessage, UiChatRequest, UiPart } from "../../api/ui-messages.ts";
import { answerOf, ResumeRequest, type Wait } from "../../api/waits.ts";
import { isLocal } from "../../durable-objects/env.ts";
import { checkAgent } from "../../runs/session/answers.ts";
import { checkUrl } from "../../tenants/security/outbound.ts";
import { answererOf, checkMayStart } from "../audience.ts";
import { addressOf } from "../context.ts";
import { callersTrace } from "../trace-context.ts";
import { validate } from "../validation.ts";
import { type Chat, ifMissing } from "./chat.ts";
import { withFiles } from "./files.ts";
import { firstRunOf, isFromHistory, nextRunOf, stemOf } from "./ids.ts";

/** Starts the run of a user's message, unless it has one. Gives the run's id. */
export async function submit(
  chat: Chat,
  agent: string,
  message: SentMessage,
  { id: _id, messages: _all, messageId: _last, trigger, ...fields }: UiChatRequest,
): Promise<string> {
  const { context, session } = chat;
  const { caller } = context.var;
  const input = message.parts.flatMap(({ type, text }) => (type === "text" && text) || []);
  const request: RunRequest = { ...fields, agent, input: input.join("\n\n"), background: true };
  checkMayStart(caller, request);
  if (request.callback) checkUrl(request.callback.url, { local: isLocal(context.env) });

  const fingerprint = hashJson(message.parts.flatMap(({ url }) => url ?? []));
  const start = (id: string, files?: string[]) => {
    const idempotency = { key: id, fingerprint };
    const submission = {
      id,
      request: { ...request, files },
      idempotency,
      heldTo: caller.agents,
      trace: callersTrace(context),
    };
    return session.startRun(addressOf(context, chat.name), submission, { mode: "background" });
  };
  // Starting a run that exists only compares the fingerprints.
  const hasOtherFiles = (id: string) => start(id).then(() => false, isConflict);

  let id = firstRunOf(message.id);
  const latest = await chat.latest();
  const isLatest = latest !== undefined && stemOf(latest) === stemOf(id);
  const earlier = latest && (await session.getRun(isLatest ? latest : id).catch(ifMissing));
  if (earlier) {
    const edited = earlier.input !== request.input || (await hasOtherFiles(earlier.id));
    const again = trigger === "regenerate-message" && hasEnded(earlier.status);
    if (!edited && !again) return earlier.id;
    if (!isLatest) throw notTheLast();
    await makeWayForAnother(chat, earlier);
    id = nextRunOf(earlier.id);
  } else if (isFromHistory(message.id)) throw notTheLast();

  await withFiles(chat, message.parts, (files) => start(id, files));
  return id;
}

const isConflict = (error: unknown) => isBatonError(error, "conflict") || Promise.reject(error);

const notTheLast = () =>
  new BatonError(
    "conflict",
    "Only a chat's last message can be edited or regenerated. Load the chat again, and send a new message.",
  );

/** A call cannot be taken back, and the same message would have the model make it again. */
async function makeWayForAnother({ context, session }: Chat, run: Run): Promise<void> {
  checkAgent(context.var.caller.agents, run.agent);
  await session.cancelRun(run.id);
  if (!(await session.mayHaveChanged(run.id))) return;
  throw new BatonError(
    "conflict",
    "This message cannot be edited or regenerated, since its run called a tool that may have changed something. Load the chat again, and send a new message.",
  );
}

/** Gives the run the answers that its message holds for its open waits. Nothing else is read. */
export async function passAnswers(chat: Chat, { id, parts }: SentMessage): Promise<void> {
  const { session, context } = chat;
  const run = await session.getRun(id);
  const byWait = new Map(parts.map((part) => [part.approval?.id ?? part.toolCallId, part]));
  const answers = run.waiting_for.flatMap((wait) => {
    const given = answerIn(byWait.get(wait.id), wait);
    return given ? validate(ResumeRequest, { id: wait.id, ...given }, "The answer") : [];
  });
  const answerer = answererOf(context.var.caller);
  for (const answer of answers) {
    await session
      .resumeRun(id, answer.id, answerOf(answer), answerer, { mode: "background" })
      // Someone else was first, and the stream will show what they said.
      .catch(isConflict);
  }
}

function answerIn(part: UiPart | undefined, { kind }: Wait): object | undefined {
  const { state, approval, output, errorText } = part ?? {};
  if (kind === "approval") {
    if (state !== "approval-responded") return undefined;
    return { approve: approval?.approved, reason: approval?.reason };
  }
  if (state === "output-error") return { approve: false, reason: errorText };
  if (state !== "output-available") return undefined;
  if (kind === "question") return { reply: output };
  return { approve: true, content: Object.keys(output ?? {}).length > 0 ? output : undefined };
}
