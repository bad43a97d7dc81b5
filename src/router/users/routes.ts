import { JsonObject } from "../../api/json.ts";
import { UserId } from "../../api/names.ts";
import { pageOf, SessionToken } from "../../api/replies.ts";
import { NewUserToken, User, UserLimits, UserQuery } from "../../api/users.ts";
import { forgetKeys, signerOf } from "../authentication.ts";
import { callersTenant } from "../context.ts";
import { jsonLines } from "../history.ts";
import { route } from "../route.ts";
import { userExport } from "./export.ts";

const params = { user: UserId };

export const userRoutes = [
  route(
    "GET /users",
    {
      id: "listUsers",
      summary: "List the users",
      query: UserQuery,
      replies: { 200: pageOf(User) },
    },
    (context, { query }) => callersTenant(context).listUsers(query),
  ),
  route(
    "GET /users/{user}",
    { id: "getUser", summary: "Read a user's limits and spending", params, replies: { 200: User } },
    (context, { user }) => callersTenant(context).getUser(user),
  ),
  route(
    "DELETE /users/{user}",
    {
      id: "deleteUser",
      summary: "Erase all that is kept of a user",
      params,
      replies: { 204: null, 202: null },
    },
    async (context, { user }) => {
      const erased = await callersTenant(context).deleteUser(user);
      forgetKeys(context.var.caller.tenant);
      return new Response(null, { status: erased ? 204 : 202 });
    },
  ),
  route(
    "GET /users/{user}/export",
    {
      id: "exportUser",
      summary: "Export all that is kept of a user",
      params,
      replies: { 200: { "application/x-ndjson": JsonObject } },
    },
    async (context, { user }) =>
      jsonLines(userExport(context, await callersTenant(context).getUser(user))),
  ),
  route(
    "POST /users/{user}/tokens",
    {
      id: "createUserToken",
      summary: "Make a token for a user's browser",
      params,
      body: NewUserToken,
      replies: { 201: SessionToken },
    },
    async (context, { user, body: { expires_in_seconds, ...rights } }) => {
      const epoch = await callersTenant(context).enterUser(user, rights.agents);
      const { tenant, keyHash } = context.var.caller;
      const expiresAt = Date.now() + expires_in_seconds * 1000;
      const claims = { tenant, keyHash, user, epoch, ...rights, expiresAt };
      const token = signerOf(context.env).newToken(claims);
      return { token, expires_at: new Date(expiresAt).toISOString() };
    },
  ),
  route(
    "GET /users/{user}/limits",
    {
      id: "getOwnLimits",
      summary: "Read a user's own limits",
      params,
      replies: { 200: UserLimits },
    },
    (context, { user }) => callersTenant(context).userLimits(user),
  ),
  route(
    "PUT /users/{user}/limits",
    {
      id: "putOwnLimits",
      summary: "Give a user limits of their own",
      params,
      body: UserLimits,
      replies: { 200: UserLimits },
    },
    (context, { user, body }) => callersTenant(context).setUserLimits(user, body),
  ),
  route(
    "DELETE /users/{user}/limits",
    {
      id: "deleteOwnLimits",
      summary: "Give a user the default limits again",
      params,
      replies: { 204: null },
    },
    (context, { user }) => callersTenant(context).setUserLimits(user, {}),
  ),
  route(
    "GET /user-limits",
    {
      id: "getUserLimits",
      summary: "Read the default for each user",
      replies: { 200: UserLimits },
    },
    (context) => callersTenant(context).userLimits(null),
  ),
  route(
    "PUT /user-limits",
    {
      id: "putUserLimits",
      summary: "Set the default limits of each user",
      body: UserLimits,
      replies: { 200: UserLimits },
    },
    (context, { body }) => callersTenant(context).setUserLimits(null, body),
  ),
  route(
    "DELETE /user-limits",
    { id: "deleteUserLimits", summary: "Remove the default limits", replies: { 204: null } },
    (context) => callersTenant(context).setUserLimits(null, {}),
  ),
];
