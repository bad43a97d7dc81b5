import { Hono } from "hono";
import * as z from "zod";
import { NewToken, PageQuery } from "../api/tenants.ts";
import { credentialsOf } from "./authentication.ts";
import { readBody } from "./body.ts";
import { type AppEnv, callersTenant } from "./context.ts";
import { readParam, readQuery } from "./validation.ts";

export const SessionQuery = PageQuery.extend({ after: z.coerce.number().int().min(0).optional() });

/** The routes under /v1/sessions that the tenant answers, not the session. */
export const sessionListRoutes = new Hono<AppEnv>()
  .get("/", async (context) => {
    const { after, limit } = readQuery(context, SessionQuery);
    return context.json(await callersTenant(context).listSessions(after, limit));
  })
  .delete("/:session", async (context) => {
    await callersTenant(context).deleteSession(readParam(context, "session"));
    return context.body(null, 204);
  })
  .post("/:session/tokens", async (context) => {
    const session = readParam(context, "session");
    const { agent, approve, expires_in_seconds } = await readBody(context, NewToken);
    if (agent) await callersTenant(context).getConfig("agent", agent);
    const { tenant, keyHash } = context.var.caller;
    const expiresAt = Date.now() + expires_in_seconds * 1000;
    const token = credentialsOf(context.env).newToken({
      tenant,
      keyHash,
      session,
      agent,
      approve,
      expiresAt,
    });
    return context.json({ token, expires_at: new Date(expiresAt).toISOString() }, 201);
  });
