import * as z from "zod";
import { BatonError } from "../api/errors.ts";
import { AcceptedDelivery, HookConfig } from "../api/hooks.ts";
import { Json } from "../api/json.ts";
import { Hook } from "../api/replies.ts";
import { RunRequest } from "../api/runs.ts";
import type { TraceContext } from "../api/tracing.ts";
import { type Env, isLocal } from "../durable-objects/env.ts";
import { withRetries } from "../durable-objects/retries.ts";
import { sessionObject, tenantObject } from "../durable-objects/stubs.ts";
import { newRunId } from "../runs/session/admit.ts";
import type { ConfigView } from "../tenants/config/config-views.ts";
import { openHook } from "../tenants/config/hooks.ts";
import { digest } from "../tenants/security/credentials.ts";
import { checkUrl } from "../tenants/security/outbound.ts";
import { vaultOf } from "../tenants/security/vault.ts";
import { type Reception, receive } from "../webhooks/receive.ts";
import { checkConditions } from "../webhooks/templates.ts";
import { signerOf } from "./authentication.ts";
import { readBytes } from "./body.ts";
import { storedRoutes } from "./configuration.ts";
import { type AppContext, callersTenant } from "./context.ts";
import { route } from "./route.ts";
import { savingRoutes } from "./saving.ts";
import { serveSlack } from "./slack.ts";
import { callersTrace, TRACED } from "./trace-context.ts";

export const hookRoutes = [
  ...storedRoutes("Hook", Hook, withUrl),
  ...savingRoutes("Hook", {
    body: HookConfig,
    view: Hook,
    async save(context, name, body, { condition }) {
      checkConditions(body.when ?? {});
      for (const url of [body.callback?.url, body.slack?.api_url]) {
        if (url) checkUrl(url, { local: isLocal(context.env) });
      }
      return withUrl(
        context,
        await callersTenant(context).change("putHook", name, body, condition),
      );
    },
  }),
];

/** Needs no key: the URL says whose hook it is, and the signature who sent the delivery. */
export const deliveryRoute = route(
  "POST /hooks/{address}",
  {
    id: "deliver",
    summary: "Take a sender's signed delivery",
    params: { address: z.string() },
    body: Json,
    raw: true,
    headers: TRACED,
    replies: { 200: z.object({ challenge: Json.optional() }), 202: AcceptedDelivery, 204: null },
  },
  async (context, { address }) => {
    const { env, req } = context;
    const claims = signerOf(env).readHookAddress(address);
    if (!claims) {
      throw new BatonError(
        "not_found",
        "This is not a hook's URL. Check that it was copied whole.",
      );
    }
    const { tenant, name } = claims;
    const body = await readBytes(req.raw);
    const stored = await withRetries(() => tenantObject(env, tenant).hook(name));
    const hook = await openHook(vaultOf(env.BATON_SECRET_KEY), stored);
    const reception = receive(hook, { headers: req.raw.headers, body }, Date.now());
    // Slack takes any other status for a failed command, and shows any body to the user.
    const slack = hook.scheme === "slack";
    switch (reception.kind) {
      case "handshake":
        return Response.json(reception.reply);
      case "ignored":
        return context.body(null, slack ? 200 : 204);
      case "slack_message":
      case "slack_click":
        if (hook.slack)
          await serveSlack(context, tenant, { ...hook, slack: hook.slack }, reception);
        return context.body(null, 200);
      case "run": {
        const accepted = await startRun(env, tenant, hook, reception, callersTrace(context));
        context.header("location", `/v1/sessions/${accepted.session}/runs/${accepted.run}`);
        return slack ? context.body(null, 200) : context.json(accepted, 202);
      }
    }
  },
);

async function startRun(
  env: Env,
  tenant: string,
  { name, agent, callback }: HookConfig & { name: string },
  { id, input, session: named }: Extract<Reception, { kind: "run" }>,
  trace: TraceContext | undefined,
): Promise<AcceptedDelivery> {
  const key = digest(`${name}/${id}`);
  const session = await withRetries(() => tenantObject(env, tenant).pinSession(key, named));
  const submission = {
    id: newRunId(),
    request: RunRequest.parse({ agent, input, callback }),
    // A repeat is the same delivery, whatever the hook would make of it now.
    idempotency: { key, fingerprint: "hook" },
    anonymous: true,
    trace,
  };
  const reply = await sessionObject(env, tenant, session).startRun(
    { tenant, session },
    submission,
    {
      mode: "background",
    },
  );
  if (!("run" in reply)) throw new Error("A run in the background was answered with a stream.");
  return { session, run: reply.run.id };
}

function withUrl(context: AppContext, { shared: _, ...hook }: ConfigView) {
  const address = signerOf(context.env).hookAddress(context.var.caller.tenant, hook.name);
  return { ...hook, url: new URL(`/hooks/${address}`, context.req.url).href };
}
