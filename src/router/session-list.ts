import { pageOf, SessionSummary, SessionToken } from "../api/replies.ts";
import { NewToken, SessionQuery } from "../api/tenants.ts";
import { checkUser } from "./audience.ts";
import { signerOf } from "./authentication.ts";
import { callersTenant } from "./context.ts";
import { route } from "./route.ts";

/** The routes under /v1/sessions that the tenant answers, not the session. */
export const sessionListRoutes = [
  route(
    "GET /sessions",
    {
      id: "listSessions",
      summary: "List the sessions",
      query: SessionQuery,
      replies: { 200: pageOf(SessionSummary) },
    },
    (context, { query }) => {
      const { caller } = context.var;
      checkUser(caller, query.user);
      return callersTenant(context).listSessions({ ...query, user: caller.user ?? query.user });
    },
  ),
  route(
    "DELETE /sessions/{session}",
    { id: "deleteSession", summary: "Erase a session", replies: { 204: null } },
    (context, { session }) =>
      callersTenant(context).deleteSession(session, context.var.caller.user),
  ),
  route(
    "POST /sessions/{session}/tokens",
    {
      id: "createToken",
      summary: "Make a token for a browser",
      body: NewToken,
      replies: { 201: SessionToken },
    },
    async (context, { session, body: { agent, approve, expires_in_seconds } }) => {
      if (agent) await callersTenant(context).getConfig("agent", agent);
      const { tenant, keyHash } = context.var.caller;
      const expiresAt = Date.now() + expires_in_seconds * 1000;
      const claims = { tenant, keyHash, session, agent, approve, expiresAt };
      const token = signerOf(context.env).newToken(claims);
      return { token, expires_at: new Date(expiresAt).toISOString() };
    },
  ),
];
