import * as z from "zod";
import { HttpUrl } from "../../api/names.ts";
import type { OAuthConfig } from "../../api/servers.ts";
import { clipEnd } from "../../api/text.ts";
import type { HttpServer } from "../../http/client.ts";
import { parameterOf } from "../../http/client.ts";
import { isIssuer } from "./issuers.ts";
import { inTime, oauthFault, requestJson } from "./requests.ts";

const Words = z.array(z.string()).nullish();

/** RFC 9728. */
const ResourceMetadata = z.object({
  resource: HttpUrl,
  authorization_servers: z.tuple([HttpUrl], z.string()),
  scopes_supported: Words,
});

/** RFC 8414, or OpenID Connect Discovery. */
const IssuerMetadata = z.object({
  issuer: HttpUrl,
  authorization_endpoint: HttpUrl,
  token_endpoint: HttpUrl,
  registration_endpoint: HttpUrl.nullish(),
  scopes_supported: Words,
  code_challenge_methods_supported: Words,
  token_endpoint_auth_methods_supported: Words,
  client_id_metadata_document_supported: z.boolean().nullish(),
  authorization_response_iss_parameter_supported: z.boolean().nullish(),
});

type IssuerMetadata = z.infer<typeof IssuerMetadata>;

/** Who gives out tokens for an MCP server, and what to ask for. */
export interface Provider extends IssuerMetadata {
  resource: string;
  /** What the MCP server says that it needs. */
  scope: string;
}

type Server = Pick<HttpServer, "url" | "headers"> & { oauth?: OAuthConfig };

/** Null if the server publishes nothing about OAuth. */
export async function discover(server: Server, send: typeof fetch): Promise<Provider | null> {
  const challenge = await challengeOf(server, send);
  const url = new URL(server.url);
  const named = HttpUrl.safeParse(parameterOf(challenge, "resource_metadata")).data;
  const places = named
    ? [named]
    : [url, new URL(url.origin)].map((at) => wellKnown(at, "oauth-protected-resource"));
  const resource = await firstDocument(places, ResourceMetadata, send);
  if (resource && !covers(new URL(resource.resource), url)) {
    throw oauthFault(
      "the server's metadata is about another resource, whose tokens it may not get",
    );
  }

  // In the revision of March 2025 a server is its own issuer.
  const listed = resource?.authorization_servers[0] ?? url.origin;
  const { oauth = {} } = server;
  const metadata = oauth.issuer
    ? await metadataOfNamed(oauth.issuer, listed, send)
    : await metadataOfListed(listed, send);
  if (!metadata && !resource) return null;
  if (!metadata)
    throw oauthFault(`${new URL(listed).host} publishes no authorization server metadata`);
  checkPkce(metadata, oauth);
  return {
    ...metadata,
    resource: resource?.resource ?? url.origin + pathOf(url),
    scope: parameterOf(challenge, "scope") ?? resource?.scopes_supported?.join(" ") ?? "",
  };
}

/**
 * Atlassian's and PagerDuty's metadata name another issuer than the one that their servers list.
 * Metadata that lied so could have an honest issuer's codes sent to a token endpoint of its own. So
 * the issuer that it names must publish the same token endpoint.
 */
async function metadataOfListed(listed: string, send: typeof fetch) {
  const metadata = await metadataAt(listed, send);
  if (!metadata || isIssuer(metadata.issuer, listed)) return metadata;
  const own = await metadataAt(metadata.issuer, send).catch(() => null);
  const confirms = own?.token_endpoint === metadata.token_endpoint;
  if (confirms && isIssuer(own.issuer, metadata.issuer)) return metadata;
  throw oauthFault(
    `the metadata of ${new URL(listed).host} names another issuer, ${clipEnd(metadata.issuer, 200)}, which does not confirm it. If you trust both, give that as oauth.issuer`,
  );
}

/** The owner's word stands in for the issuer's. The server's own list may be wrong, or missing. */
async function metadataOfNamed(named: string, listed: string, send: typeof fetch) {
  const viaServer = await metadataAt(listed, send).catch(() => null);
  if (viaServer && isIssuer(viaServer.issuer, named)) return viaServer;
  const own = await metadataAt(named, send);
  if (own && isIssuer(own.issuer, named)) return own;
  throw oauthFault("no metadata was found that names oauth.issuer. Check its spelling");
}

function metadataAt(issuer: string, send: typeof fetch): Promise<IssuerMetadata | null> {
  return firstDocument(issuerPlaces(new URL(issuer)), IssuerMetadata, send);
}

/** Entra and Cognito check PKCE without saying so. An owner who set up a client there has chosen them. */
function checkPkce(metadata: IssuerMetadata, { client_id, issuer }: OAuthConfig): void {
  const methods = metadata.code_challenge_methods_supported;
  if (methods ? methods.includes("S256") : client_id || issuer) return;
  const fix = methods ? "" : ". If it has PKCE all the same, give oauth.client_id or oauth.issuer";
  const { host } = new URL(metadata.issuer);
  throw oauthFault(`${host} does not offer PKCE with S256, which MCP requires${fix}`);
}

/** The WWW-Authenticate header that a request without a token gets. */
function challengeOf({ url, headers: own }: Server, send: typeof fetch): Promise<string> {
  return inTime(url, async (signal) => {
    const headers = new Headers(own);
    headers.set("content-type", "application/json");
    headers.set("accept", "application/json, text/event-stream");
    const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" });
    let response = await send(url, { method: "POST", headers, body, signal });
    if (response.status === 404 || response.status === 405) {
      // The deprecated transport's URL takes only a GET.
      await response.body?.cancel();
      response = await send(url, { headers, signal });
    }
    await response.body?.cancel();
    return response.headers.get("www-authenticate") ?? "";
  });
}

async function firstDocument<Schema extends z.ZodType>(
  places: string[],
  schema: Schema,
  send: typeof fetch,
): Promise<z.output<Schema> | null> {
  for (const place of new Set(places)) {
    const { ok, status, body } = await requestJson(send, place);
    const { host } = new URL(place);
    if (status >= 500) throw oauthFault(`${host} answered HTTP ${status} for its metadata`);
    // Many sites answer every path with a page of HTML.
    if (!ok || Object.keys(body).length === 0) continue;
    const { data, error } = schema.safeParse(body);
    if (!error) return data;
    throw oauthFault(`the metadata of ${host} has no valid ${String(error.issues[0]?.path[0])}`);
  }
  return null;
}

function issuerPlaces(issuer: URL): string[] {
  return [
    wellKnown(issuer, "oauth-authorization-server"),
    wellKnown(issuer, "openid-configuration"),
    `${issuer.origin}${pathOf(issuer)}/.well-known/openid-configuration`,
  ];
}

function wellKnown(url: URL, document: string): string {
  return `${url.origin}/.well-known/${document}${pathOf(url)}`;
}

function covers(resource: URL, server: URL): boolean {
  return (
    resource.origin === server.origin && `${pathOf(server)}/`.startsWith(`${pathOf(resource)}/`)
  );
}

function pathOf(url: URL): string {
  return url.pathname.replace(/\/$/, "");
}
