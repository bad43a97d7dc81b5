import { httpStatus, isBatonError } from "../../api/errors.ts";
import type { AppContext } from "../context.ts";
import { countSignIn, readSmallBody } from "./limits.ts";
import { PATHS, SCOPE } from "./paths.ts";
import { providerOf } from "./provider.ts";
import { wasIssuedHere } from "./subjects.ts";

/** No cookie counts at these endpoints, so any page may read them, as the library too allows. */
const HEADERS = { "access-control-allow-origin": "*", "cache-control": "no-store" };

/** Serves what a client calls by itself: the metadata, registration, tokens and revocation. */
export async function serveEndpoint(context: AppContext, issuer: string): Promise<Response> {
  try {
    return await serve(context, issuer);
  } catch (error) {
    if (!isBatonError(error)) throw error;
    const wait = error.retryAfterSeconds;
    const response = refusal(
      wait ? "temporarily_unavailable" : "invalid_request",
      error.message,
      httpStatus(error),
    );
    if (wait) response.headers.set("retry-after", String(wait));
    return response;
  }
}

async function serve(context: AppContext, issuer: string): Promise<Response> {
  const { path, method, raw } = context.req;
  if (path.startsWith(PATHS.rootResourceMetadata)) return resourceMetadata(method, issuer);
  let request: Request = raw;
  if (method === "POST") {
    const body = await readSmallBody(context);
    if (path === PATHS.register) await countSignIn(context);
    const refused = path === PATHS.token && refuseMadeUp(context, new URLSearchParams(`${body}`));
    if (refused) return refused;
    request = new Request(raw, { body });
  }
  const { server, bindings } = providerOf(context, issuer);
  return server.fetch(request, bindings, context.executionCtx as ExecutionContext);
}

function resourceMetadata(method: string, issuer: string): Response {
  const headers = { ...HEADERS, "access-control-allow-headers": "*", allow: "GET, OPTIONS" };
  if (method === "OPTIONS") return new Response(null, { status: 204, headers });
  if (method !== "GET" && method !== "HEAD") return new Response(null, { status: 405, headers });
  const metadata = {
    resource: issuer + PATHS.gateway,
    resource_name: "Baton",
    authorization_servers: [issuer],
    scopes_supported: [SCOPE],
    bearer_methods_supported: ["header"],
  };
  return Response.json(metadata, { headers });
}

/** The library looks up the client first, so anyone could make it fetch and store a document. */
function refuseMadeUp({ env }: AppContext, form: URLSearchParams): Response | undefined {
  const given = form.get("code") || form.get("refresh_token") || form.get("token");
  if (!given) return refusal("invalid_request", "Send a form with a code, refresh_token or token.");
  if (wasIssuedHere(env, given)) return undefined;
  // Revoking an unknown token succeeds (RFC 7009).
  if (!form.has("grant_type")) return new Response(null, { headers: HEADERS });
  return refusal("invalid_grant", "This deployment did not issue that. Sign in again.");
}

function refusal(error: string, error_description: string, status = 400): Response {
  return Response.json({ error, error_description }, { status, headers: HEADERS });
}
