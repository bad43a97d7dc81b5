import {
  AuthorizationError,
  CimdFetchError,
  type OAuthHelpers,
} from "@cloudflare/workers-oauth-provider";
import { BatonError, httpStatus, isBatonError } from "../../api/errors.ts";
import type { KeyClaims } from "../../tenants/security/credentials.ts";
import { inForce, signerOf } from "../authentication.ts";
import type { AppContext } from "../context.ts";
import { consentPage, refusalPage } from "./consent-page.ts";
import { countSignIn, readSmallBody } from "./limits.ts";
import { providerOf, SCOPES } from "./provider.ts";
import { newSubject } from "./subjects.ts";

/**
 * The authorization endpoint: a GET asks for a key, and the form's POST makes a grant of it.
 * Errors are shown and never redirected, since anyone can register an address to be sent to.
 */
export async function serveConsent(context: AppContext, issuer: string): Promise<Response> {
  const { server, bindings } = providerOf(context, issuer);
  const oauth = server.getOAuthApi(bindings);
  try {
    if (context.req.method === "GET") return await ask(context, oauth);
    if (context.req.method === "POST") return await decide(context, oauth, issuer);
    return context.body(null, 405, { allow: "GET, POST" });
  } catch (error) {
    if (isBatonError(error)) return refusalPage(error.message, httpStatus(error));
    if (error instanceof AuthorizationError) return refusalPage(`${error.description}.`, 400);
    if (!(error instanceof CimdFetchError)) throw error;
    return refusalPage("The app's client ID metadata document is unreachable or not valid.", 400);
  }
}

/** Each page gets a new handle, so what it shows is always what its form approves. */
async function ask(context: AppContext, oauth: OAuthHelpers, fault?: string): Promise<Response> {
  await countSignIn(context);
  const request = await oauth.parseAuthRequest(context.req.raw);
  // The library excuses a client that has a secret, but MCP does not.
  if (!request.codeChallenge) {
    throw new BatonError("invalid_request", "The app must use PKCE, and sent no code_challenge.");
  }
  const client = await oauth.describeConsent(request);
  return consentPage(client, await oauth.beginConsent(request), fault);
}

async function decide(context: AppContext, oauth: OAuthHelpers, issuer: string): Promise<Response> {
  const { env, req } = context;
  const form = new URLSearchParams(`${await readSmallBody(context)}`);
  if (req.header("origin") !== issuer) {
    throw new BatonError("forbidden", "This form was not sent from Baton's own page.");
  }
  const handle = form.get("handle") ?? "";
  if (form.get("decision") !== "allow") {
    const { redirectTo, headers } = await oauth.denyConsent(req.raw, handle);
    return sendBack(redirectTo, headers);
  }
  let key: KeyClaims;
  try {
    key = await checkKey(context, form.get("key") ?? "");
  } catch (error) {
    if (!isBatonError(error, "unauthorized")) throw error;
    return ask(context, oauth, error.message);
  }
  const { request, headers } = await oauth.approveConsent(req.raw, handle);
  const { redirectTo } = await oauth.completeAuthorization({
    request,
    userId: newSubject(env),
    scope: SCOPES,
    metadata: {},
    props: key,
    revokeExistingGrants: false,
  });
  return sendBack(redirectTo, headers);
}

async function checkKey({ env }: AppContext, text: string): Promise<KeyClaims> {
  const key = signerOf(env).readKey(text.trim().replace(/^Bearer +/i, ""));
  if (!key) {
    throw new BatonError(
      "unauthorized",
      'That is not a tenant\'s key of this deployment. Paste the whole key, which starts with "baton_".',
    );
  }
  await inForce(env, key);
  return key;
}

/** After a 303 a browser never sends the form, and so the key, on to the client. */
function sendBack(location: string, headers: Headers): Response {
  headers.set("location", location);
  return new Response(null, { status: 303, headers });
}
