import { ServerName, UserId } from "../../api/names.ts";
import { Authorization, pageOf } from "../../api/replies.ts";
import { PageQuery } from "../../api/tenants.ts";
import { Credential, CredentialConfig } from "../../api/users.ts";
import { callersTenant } from "../context.ts";
import { route } from "../route.ts";

const params = { user: UserId, server: ServerName };

export const credentialRoutes = [
  route(
    "GET /users/{user}/credentials",
    {
      id: "listCredentials",
      summary: "List a user's credentials",
      params,
      query: PageQuery,
      replies: { 200: pageOf(Credential) },
    },
    (context, { user, query }) => callersTenant(context).listCredentials(user, query),
  ),
  route(
    "GET /users/{user}/credentials/{server}",
    {
      id: "getCredential",
      summary: "Read the state of a user's credential",
      params,
      replies: { 200: Credential },
    },
    (context, holder) => callersTenant(context).getCredential(holder),
  ),
  route(
    "PUT /users/{user}/credentials/{server}",
    {
      id: "putCredential",
      summary: "Save a user's headers for a server",
      params,
      body: CredentialConfig,
      replies: { 200: Credential },
    },
    (context, { body, ...holder }) => callersTenant(context).putCredential(holder, body.headers),
  ),
  route(
    "DELETE /users/{user}/credentials/{server}",
    {
      id: "deleteCredential",
      summary: "Delete a user's credential",
      params,
      replies: { 204: null },
    },
    (context, holder) => callersTenant(context).deleteCredential(holder),
  ),
  route(
    "POST /users/{user}/credentials/{server}/authorize",
    {
      id: "authorizeUser",
      summary: "Get a URL at which a user can grant access",
      params,
      replies: { 200: Authorization },
    },
    async (context, holder) => ({
      authorization_url: await callersTenant(context).beginSignIn(holder),
    }),
  ),
];
