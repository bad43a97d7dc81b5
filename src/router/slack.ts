import { isBatonError } from "../api/errors.ts";
import type { HookConfig, SlackConfig } from "../api/hooks.ts";
import { logFault } from "../api/log.ts";
import { RunRequest } from "../api/runs.ts";
import { isLocal } from "../durable-objects/env.ts";
import { sessionObject } from "../durable-objects/stubs.ts";
import { newRunId } from "../runs/session/admit.ts";
import { guardedFetch } from "../tenants/security/outbound.ts";
import { vaultOf } from "../tenants/security/vault.ts";
import type { SlackClick, SlackMessage } from "../webhooks/slack/events.ts";
import { type ApprovalDecision, decided } from "../webhooks/slack/posts.ts";
import { SlackApi } from "../webhooks/slack/web-api.ts";
import type { AppContext } from "./context.ts";

type SlackHook = HookConfig & { name: string; slack: SlackConfig };

/** Slack sends an event again at once, after a minute, and after five. */
const LAST_RETRY = 3;
const REFUSALS = ["rate_limited", "budget_exceeded", "conflict", "not_found"];

/** Resolves once what the message or the click asks for is stored. */
export async function serveSlack(
  context: AppContext,
  tenant: string,
  hook: SlackHook,
  event: SlackMessage | SlackClick,
): Promise<void> {
  const api = new SlackApi(hook.slack, guardedFetch({ local: isLocal(context.env) }));
  const notice =
    event.kind === "slack_click"
      ? await takeClick(context, tenant, hook, event)
      : await takeMessage(context, tenant, hook, event);
  if (!notice) return;
  // Slack wants its reply within three seconds, and nothing depends on a notice.
  context.executionCtx.waitUntil(
    notice(api).catch((error) => logFault("slack_notice", error, { hook: hook.name })),
  );
}

type Notice = ((api: SlackApi) => Promise<void>) | undefined;

async function takeMessage(
  { env, req }: AppContext,
  tenant: string,
  { name, agent, callback, slack: { approvers, ...bot } }: SlackHook,
  message: SlackMessage,
): Promise<Notice> {
  const { session, channel, thread, person, ts, input, user } = message;
  const sealed = await vaultOf(env.BATON_SECRET_KEY).seal(JSON.stringify(bot));
  const metadata = { slack_channel: channel, slack_user: person };
  const submission = {
    id: newRunId(),
    request: RunRequest.parse({ agent, input: input ?? "", user, callback, metadata }),
    idempotency: { key: `slack ${ts}`, fingerprint: "hook" },
    anonymous: true,
    slack: { hook: name, channel, thread, person, ts, bot: sealed, approvers },
  };
  try {
    await sessionObject(env, tenant, session).slackMessage(
      { tenant, session },
      submission,
      message,
    );
    return undefined;
  } catch (error) {
    if (!isBatonError(error) || !REFUSALS.includes(error.code)) throw error;
    const retries = Number(req.header("x-slack-retry-num") ?? 0);
    if (error.code === "rate_limited" && retries < LAST_RETRY) throw error;
    // A notice for one person shows in a thread only once that has a reply.
    const where = thread === ts ? undefined : thread;
    return (api) => api.tell(message, where, `I could not start on this: \`${error.code}\`.`);
  }
}

async function takeClick(
  { env }: AppContext,
  tenant: string,
  { slack }: SlackHook,
  click: SlackClick,
): Promise<Notice> {
  let decision: ApprovalDecision | null = null;
  try {
    decision = await sessionObject(env, tenant, click.session).slackClick(click, slack.approvers);
  } catch (error) {
    if (isBatonError(error, "forbidden"))
      return (api) => api.tell(click, click.thread, error.message);
    const isOver = isBatonError(error, "conflict") || isBatonError(error, "not_found");
    if (!isOver) throw error;
  }
  return (api) => api.replace(click, click.message.ts, decided(click, decision));
}
