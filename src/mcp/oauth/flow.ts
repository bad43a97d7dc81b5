import { createHash, randomBytes } from "node:crypto";
import * as z from "zod";
import { BatonError } from "../../api/errors.ts";
import type { AuthorizationResponse, OAuthConfig } from "../../api/servers.ts";
import { CALLBACK_PATH, type OAuthClient, obtainClient } from "./client.ts";
import { discover } from "./discovery.ts";
import { isIssuer, parametersFor } from "./issuers.ts";
import { errorCode, type OAuthReply, oauthFault, requestJson } from "./requests.ts";

// Why not the MCP SDK's functions: as of 2.6 they do not form-encode Basic credentials, refuse a
// reply with a null field, end discovery at a page of HTML, send a server's query string, which may
// hold a key, to its well-known URLs, and quote replies in their errors. Wrapping each to mend that
// would take as much code as this. Its small helpers would save some 25 lines, but one refuses a
// resource that ends in a slash, and the others are in a package of 400 KB that the Worker lacks.

/** What an authorization server says of a grant that will never work again. */
const REVOKED = new Set<unknown>(["invalid_grant", "invalid_client", "unauthorized_client"]);

const TokenReply = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  token_type: z
    .string()
    .regex(/^bearer$/i)
    .nullish(),
  refresh_token: z.string().nullish(),
  expires_in: z.coerce.number().positive().optional().catch(undefined),
});

/** This and the two below are stored, sealed: they are stored formats. */
interface TokenSource {
  tokenEndpoint: string;
  /** Null for an issuer that refuses the parameter. */
  resource: string | null;
  client: OAuthClient;
}

/** What is kept while the user is at the authorization server. */
export interface Flow extends TokenSource {
  issuer: string;
  sendsIssuer: boolean;
  verifier: string;
  redirectUri: string;
}

export interface Grant extends TokenSource {
  accessToken: string;
  refreshToken: string | null;
  issuedAt: number;
  expiresAt: number | null;
}

/** OAuth 2.1's authorization code flow, as MCP has it. It stores nothing. */
export class OAuth {
  readonly #send: typeof fetch;

  constructor(send: typeof fetch) {
    this.#send = send;
  }

  /** Where to send the user. Null if the server does not use OAuth. `more` are scopes to add. */
  async begin(
    server: { url: string; headers: Record<string, string>; oauth?: OAuthConfig },
    { origin, state }: { origin: string; state: string },
    more: string[] = [],
  ): Promise<{ url: string; flow: Flow } | null> {
    const provider = await discover(server, this.#send);
    if (!provider) return null;
    const { issuer } = provider;
    const client = await obtainClient(provider, server.oauth ?? {}, origin, this.#send);
    const verifier = randomBytes(32).toString("base64url");
    const redirectUri = origin + CALLBACK_PATH;
    const needed = new Set([...provider.scope.split(" "), ...more].filter(Boolean));
    // Some issuers give a refresh token only to a client that asks for this.
    if (needed.size > 0 && provider.scopes_supported?.includes("offline_access")) {
      needed.add("offline_access");
    }

    const url = new URL(provider.authorization_endpoint);
    const parameters = {
      response_type: "code",
      client_id: client.client_id,
      redirect_uri: redirectUri,
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      code_challenge_method: "S256",
      scope: server.oauth?.scope ?? [...needed].join(" "),
      resource: provider.resource as string | null,
      state,
      ...parametersFor(provider.authorization_endpoint),
      ...server.oauth?.parameters,
    };
    for (const [name, value] of Object.entries(parameters)) {
      if (value) url.searchParams.set(name, value);
    }
    const source = {
      tokenEndpoint: provider.token_endpoint,
      resource: parameters.resource,
      client,
    };
    const sendsIssuer = provider.authorization_response_iss_parameter_supported === true;
    return { url: url.href, flow: { ...source, issuer, sendsIssuer, verifier, redirectUri } };
  }

  async finish(flow: Flow, { code, iss, error }: AuthorizationResponse): Promise<Grant> {
    // RFC 9207: a code from one issuer must never be shown to another.
    if (iss === undefined ? flow.sendsIssuer : !isIssuer(flow.issuer, iss)) {
      throw new BatonError("invalid_request", "This answer is not from the issuer that was asked.");
    }
    if (error !== undefined || code === undefined) {
      throw new BatonError("forbidden", `Access was not granted (${errorCode(error)}).`);
    }
    const reply = await this.#requestToken(flow, {
      grant_type: "authorization_code",
      code,
      code_verifier: flow.verifier,
      redirect_uri: flow.redirectUri,
    });
    return grantOf(flow, reply, null);
  }

  /** Null once the grant is of no more use. A failure that may pass is thrown. */
  async refresh(grant: Grant): Promise<Grant | null> {
    const { refreshToken } = grant;
    if (!refreshToken) return null;
    const fields = { grant_type: "refresh_token", refresh_token: refreshToken };
    const reply = await this.#requestToken(grant, fields);
    if (reply.status < 500 && REVOKED.has(reply.body.error)) return null;
    return grantOf(grant, reply, refreshToken);
  }

  #requestToken(source: TokenSource, fields: Record<string, string>): Promise<OAuthReply> {
    const { client_id, client_secret, token_endpoint_auth_method: method } = source.client;
    const form = new URLSearchParams(fields);
    if (source.resource) form.set("resource", source.resource);
    const headers: Record<string, string> = { "content-type": "application/x-www-form-urlencoded" };
    if (client_secret && (method ?? "client_secret_basic") === "client_secret_basic") {
      const pair = [client_id, client_secret].map(encodeURIComponent).join(":");
      headers.authorization = `Basic ${btoa(pair)}`;
    } else {
      form.set("client_id", client_id);
      if (client_secret) form.set("client_secret", client_secret);
    }
    const request = { method: "POST", headers, body: form.toString() };
    return requestJson(this.#send, source.tokenEndpoint, request);
  }
}

/** An issuer that does not rotate its refresh tokens may leave the old one out. */
function grantOf(source: TokenSource, reply: OAuthReply, refreshToken: string | null): Grant {
  const { tokenEndpoint, resource, client } = source;
  const tokens = TokenReply.safeParse(reply.body).data;
  if (!reply.ok || !tokens) {
    const cause = `HTTP ${reply.status}, ${errorCode(reply.body.error)}`;
    throw oauthFault(`${new URL(tokenEndpoint).host} gave no bearer token (${cause})`);
  }
  const issuedAt = Date.now();
  return {
    tokenEndpoint,
    resource,
    client,
    accessToken: tokens.access_token,
    refreshToken: tokens.refresh_token || refreshToken,
    issuedAt,
    expiresAt: tokens.expires_in ? issuedAt + tokens.expires_in * 1000 : null,
  };
}
