import * as z from "zod";
import { httpStatus, isBatonError } from "../api/errors.ts";
import { JsonObject } from "../api/json.ts";
import { AuthorizationResponse, SIGN_IN_PATH } from "../api/servers.ts";
import { tenantObject } from "../durable-objects/stubs.ts";
import { CALLBACK_PATH, CLIENT_DOCUMENT_PATH, clientMetadata } from "../mcp/oauth/client.ts";
import { type OAuthCallback, unknownAuthorization } from "../tenants/servers/authorizations.ts";
import { usedLink } from "../tenants/users/sign-ins.ts";
import { signerOf } from "./authentication.ts";
import { connectPage, isUnaskedBrowser } from "./connect-page.ts";
import type { AppContext } from "./context.ts";
import { route } from "./route.ts";
import { readQuery } from "./validation.ts";

/** Plain text, so that nothing in a page can run. Its URL holds a code, and is not to be kept. */
const PAGE_HEADERS = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
};

const page = { "text/plain": z.string() };

/** For a user's browser and for authorization servers, which have no key. */
export const oauthRoutes = [
  route(
    `GET ${CALLBACK_PATH}`,
    {
      id: "finishOAuth",
      summary: "Where an authorization server sends the user back",
      query: AuthorizationResponse.extend({ state: z.string() }),
      raw: true,
      replies: { 200: { ...page, "text/html": z.string() }, 400: page },
    },
    (context) => orRefusal(context, () => finishAuthorization(context)),
  ),
  route(
    `GET ${SIGN_IN_PATH}`,
    {
      id: "signIn",
      summary: "The link of an authorization wait, which sends its user on to sign in",
      query: z.object({ link: z.string() }),
      raw: true,
      replies: { 302: null, 400: page },
    },
    (context) =>
      orRefusal(context, async () => {
        const link = context.req.query("link") ?? "";
        const tenant = signerOf(context.env).readState(link);
        if (!tenant) throw usedLink();
        const location = await tenantObject(context.env, tenant).beginSignIn(link);
        return context.body(null, 302, { ...PAGE_HEADERS, location });
      }),
  ),
  route(
    `GET ${CLIENT_DOCUMENT_PATH}`,
    {
      id: "getOAuthClient",
      summary: "Baton's OAuth client metadata",
      replies: { 200: JsonObject },
    },
    (context) => {
      const { origin } = new URL(context.req.url);
      return { client_id: origin + CLIENT_DOCUMENT_PATH, ...clientMetadata(origin) };
    },
  ),
];

export function oauthCallbackOf(context: AppContext): OAuthCallback {
  const state = signerOf(context.env).newState(context.var.caller.tenant);
  return { origin: new URL(context.req.url).origin, state };
}

function orRefusal(context: AppContext, reply: () => Promise<Response>): Promise<Response> {
  return reply().catch((error) => {
    if (!isBatonError(error)) throw error;
    return context.body(`${error.message}\n`, httpStatus(error), PAGE_HEADERS);
  });
}

async function finishAuthorization(context: AppContext): Promise<Response> {
  const state = context.req.query("state") ?? "";
  const tenant = signerOf(context.env).readState(state);
  if (!tenant) throw unknownAuthorization();
  const response = readQuery(context, AuthorizationResponse);
  const object = tenantObject(context.env, tenant);
  const asked = response.code && isUnaskedBrowser(context) && (await object.signInHolder(state));
  if (asked) return connectPage(context, asked);
  const holder = await object.finishSignIn(state, response);
  const what = holder
    ? `the server "${holder.server}" for ${holder.user}`
    : `the server "${await object.change("finishAuthorization", state, response)}"`;
  return context.body(`Baton may now use ${what}. You can close this page.\n`, 200, PAGE_HEADERS);
}
