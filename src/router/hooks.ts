import { Hono } from "hono";
import { BatonError } from "../api/errors.ts";
import { type AcceptedDelivery, HookConfig } from "../api/hooks.ts";
import { RunRequest } from "../api/runs.ts";
import { PageQuery } from "../api/tenants.ts";
import { type Env, isLocal, sessionObject, tenantObject } from "../durable-objects/env.ts";
import { withRetries } from "../durable-objects/retries.ts";
import type { Session } from "../durable-objects/session.ts";
import type { Tenant } from "../durable-objects/tenant.ts";
import { newRunId } from "../runs/admit.ts";
import type { ConfigView } from "../tenants/config-views.ts";
import { digest } from "../tenants/credentials.ts";
import { openHook } from "../tenants/hooks.ts";
import { checkUrl } from "../tenants/outbound.ts";
import { Vault } from "../tenants/vault.ts";
import { type Reception, receive } from "../webhooks/receive.ts";
import { checkConditions } from "../webhooks/templates.ts";
import { credentialsOf } from "./authentication.ts";
import { readBody, readBytes } from "./body.ts";
import { type AppContext, type AppEnv, callersTenant } from "./context.ts";
import { readParam, readQuery } from "./validation.ts";

export const hookRoutes = new Hono<AppEnv>()
  .put("/:name", async (context) => {
    const name = readParam(context, "name");
    const config = await readBody(context, HookConfig);
    checkConditions(config.when ?? {});
    if (config.callback) checkUrl(config.callback.url, { local: isLocal(context.env) });
    return context.json(withUrl(context, await callersTenant(context).putHook(name, config)));
  })
  .get("/", async (context) => {
    const page = await callersTenant(context).listConfig("hook", readQuery(context, PageQuery));
    return context.json({ data: page.data.map((hook) => withUrl(context, hook)), next: page.next });
  })
  .get("/:name", async (context) => {
    const hook = await callersTenant(context).getConfig("hook", readParam(context, "name"));
    return context.json(withUrl(context, hook));
  })
  .delete("/:name", async (context) => {
    await callersTenant(context).deleteConfig("hook", readParam(context, "name"));
    return context.body(null, 204);
  });

/** Needs no key: the URL says whose hook it is, and the signature who sent the delivery. */
export const deliveryRoutes = new Hono<AppEnv>().post("/hooks/:address", async (context) => {
  const { env, req } = context;
  const claims = credentialsOf(env).readHookAddress(req.param("address"));
  if (!claims) {
    throw new BatonError("not_found", "This is not a hook's URL. Check that it was copied whole.");
  }
  const { tenant, name } = claims;
  const body = await readBytes(req.raw);
  const stored = await withRetries(() =>
    (tenantObject(env, tenant) as unknown as Tenant).hook(name),
  );
  const hook = await openHook(new Vault(env.BATON_SECRET_KEY), stored);
  const reception = receive(hook, { headers: req.raw.headers, body }, Date.now());
  // Slack takes any other status for a failed command, and shows any body to the user.
  const slack = hook.scheme === "slack";
  switch (reception.kind) {
    case "handshake":
      return Response.json(reception.reply);
    case "ignored":
      return context.body(null, slack ? 200 : 204);
    case "run": {
      const accepted = await startRun(env, tenant, hook, reception);
      context.header("location", `/v1/sessions/${accepted.session}/runs/${accepted.run}`);
      return slack ? context.body(null, 200) : context.json(accepted, 202);
    }
  }
});

async function startRun(
  env: Env,
  tenant: string,
  { name, agent, callback }: HookConfig & { name: string },
  { id, input, session: named }: Extract<Reception, { kind: "run" }>,
): Promise<AcceptedDelivery> {
  const key = digest(`${name}/${id}`);
  const session = await withRetries(() => tenantObject(env, tenant).pinSession(key, named));
  const submission = {
    id: newRunId(),
    request: RunRequest.parse({ agent, input, callback }),
    // A repeat is the same delivery, whatever the hook would make of it now.
    idempotency: { key, fingerprint: "hook" },
  };
  const reply = await withRetries(() =>
    (sessionObject(env, tenant, session) as unknown as Session).startRun(
      { tenant, session },
      submission,
      { mode: "background" },
    ),
  );
  if (!("run" in reply)) throw new Error("A run in the background was answered with a stream.");
  return { session, run: reply.run.id };
}

function withUrl(context: AppContext, { shared: _, ...hook }: ConfigView) {
  const address = credentialsOf(context.env).hookAddress(context.var.caller.tenant, hook.name);
  return { ...hook, url: new URL(`/hooks/${address}`, context.req.url).href };
}
