import { expect, test } from "vitest";
import { OAuthConfig } from "../../src/api/servers.ts";
import { OAuth } from "../../src/mcp/oauth/flow.ts";
import { OAUTH_REPLY_BYTES } from "../../src/mcp/oauth/requests.ts";
import { guardedFetch } from "../../src/tenants/security/outbound.ts";

const SERVER = "https://mcp.example/v1/mcp";
const RESOURCE_AT = "https://mcp.example/.well-known/oauth-protected-resource";
const ISSUER_AT = "https://id.example/.well-known/oauth-authorization-server/acme";
const RESOURCE = { resource: SERVER, authorization_servers: ["https://id.example/acme"] };
const ISSUER = {
  issuer: "https://id.example/acme",
  authorization_endpoint: "https://id.example/authorize?realm=acme",
  token_endpoint: "https://id.example/token",
  registration_endpoint: "https://id.example/register",
  code_challenge_methods_supported: ["S256"],
};

/** OAuth as deployed, over a `fetch` that answers from a table and connects nowhere. */
function setUp({ resource, issuer, pages, challenge = "Bearer", oauth: config } = {}) {
  const site = {
    [`${RESOURCE_AT}/v1/mcp`]: { ...RESOURCE, ...resource },
    [ISSUER_AT]: { ...ISSUER, ...issuer },
    [ISSUER.registration_endpoint]: { client_id: "registered" },
    [ISSUER.token_endpoint]: { access_token: "token", token_type: "Bearer", expires_in: "60" },
    ...pages,
  };
  const requests = [];
  const fetch = async (url, init) => {
    requests.push({ url, ...init });
    if (typeof site[url] === "string") return new Response(site[url]);
    if (site[url]) return Response.json(site[url]);
    if (!url.startsWith(SERVER)) return new Response("<html>", { status: 404 });
    return new Response(null, { status: 401, headers: { "www-authenticate": challenge } });
  };
  const oauth = new OAuth(guardedFetch({ local: false, fetch }));
  const server = { url: `${SERVER}?key=hush`, headers: { "x-key": "hush" }, oauth: config };
  const begin = () => oauth.begin(server, { origin: "https://baton.example", state: "s" });
  const asked = async () => Object.fromEntries(new URL((await begin()).url).searchParams);
  return { oauth, requests, begin, asked };
}

test.each([
  ["the well-known path", {}],
  ["the root", { [`${RESOURCE_AT}/v1/mcp`]: null, [RESOURCE_AT]: RESOURCE }],
  [
    "OpenID's path",
    { [ISSUER_AT]: null, "https://id.example/acme/.well-known/openid-configuration": ISSUER },
  ],
  [
    "the server itself, as in March 2025",
    {
      [`${RESOURCE_AT}/v1/mcp`]: null,
      "https://mcp.example/.well-known/oauth-authorization-server": {
        ...ISSUER,
        issuer: "https://mcp.example/",
      },
    },
  ],
])("metadata is found at %s, and the server's keys go nowhere else", async (_, pages) => {
  const { asked, requests } = setUp({ pages });
  const parameters = await asked();
  expect(parameters).toMatchObject({ realm: "acme", client_id: "registered", resource: SERVER });
  const sent = requests.slice(1).map(({ url, headers, body }) => [url, [...headers], body]);
  expect(JSON.stringify([parameters, sent])).not.toContain("hush");
});

test("the scope is the challenge's, else the metadata's, with offline_access where it is offered", async () => {
  const resource = { scopes_supported: ["read", "write"] };
  const issuer = { scopes_supported: ["offline_access"] };
  const challenge = 'Bearer error="invalid_token", scope="read"';
  expect((await setUp({ resource, challenge }).asked()).scope).toBe("read");
  expect((await setUp({ resource, issuer }).asked()).scope).toBe("read write offline_access");
  expect((await setUp().asked()).scope).toBeUndefined();
});

test("a given client comes before the metadata document, and that before registration", async () => {
  const issuer = { client_id_metadata_document_supported: true };
  expect((await setUp({ issuer, oauth: { client_id: "ours" } }).asked()).client_id).toBe("ours");
  expect((await setUp({ issuer }).asked()).client_id).toBe(
    "https://baton.example/oauth/client.json",
  );
});

test.each([
  [{ resource: { resource: "https://other.example/v1/mcp" } }, "another resource"],
  [{ resource: { resource: "https://mcp.example/v1/m" } }, "another resource"],
  [{ issuer: { issuer: "https://other.example" } }, "another issuer"],
  [{ issuer: { code_challenge_methods_supported: undefined } }, "PKCE"],
  [{ issuer: { code_challenge_methods_supported: ["plain"] }, oauth: { client_id: "a" } }, "PKCE"],
  [{ oauth: { issuer: "https://other.example" } }, "names oauth.issuer"],
  [{ issuer: { authorization_endpoint: "javascript:void(0)" } }, "authorization_endpoint"],
  [{ issuer: { registration_endpoint: undefined } }, "https://baton.example/oauth/callback"],
  [{ issuer: { registration_endpoint: "https://id.internal/" } }, "public host name"],
  [{ resource: { authorization_servers: ["http://id.example"] } }, "public https"],
  [{ challenge: 'Bearer resource_metadata="https://mcp.internal/"' }, "public host name"],
  [{ issuer: { padding: "x".repeat(OAUTH_REPLY_BYTES) } }, "more than 256 KB"],
])("unfit metadata is refused (%#)", async (options, message) => {
  await expect(setUp(options).begin()).rejects.toThrow(message);
});

test("a page of HTML is passed over, and a field that is null counts as left out", async () => {
  const { oauth, begin } = setUp({
    pages: {
      [ISSUER_AT]: "<html>",
      "https://id.example/acme/.well-known/openid-configuration": {
        ...ISSUER,
        scopes_supported: null,
      },
      [ISSUER.registration_endpoint]: { client_id: "registered", client_secret: null },
      [ISSUER.token_endpoint]: { access_token: "token", refresh_token: null, expires_in: null },
    },
  });
  const grant = await oauth.finish((await begin()).flow, { code: "c" });
  expect(grant).toMatchObject({ accessToken: "token", refreshToken: null, expiresAt: null });
});

test("a server with no metadata does not use OAuth", async () => {
  expect(await setUp({ pages: { [`${RESOURCE_AT}/v1/mcp`]: null } }).begin()).toBeNull();
});

test("an issuer that promises `iss` must send it; Basic credentials are form-encoded", async () => {
  const { oauth, begin, requests } = setUp({
    issuer: { authorization_response_iss_parameter_supported: true },
    oauth: { client_id: "a:b", client_secret: "é+" },
  });
  const { flow } = await begin();
  await expect(oauth.finish(flow, { code: "c" })).rejects.toThrow("not from the issuer");
  const grant = await oauth.finish(flow, { code: "c", iss: ISSUER.issuer });
  expect(grant.expiresAt - grant.issuedAt).toBe(60_000);
  const { headers, body } = requests.at(-1);
  expect(headers.get("authorization")).toBe(`Basic ${btoa("a%3Ab:%C3%A9%2B")}`);
  expect(new URLSearchParams(body).get("resource")).toBe(SERVER);
  expect(await oauth.refresh({ ...grant, refreshToken: "r" })).toMatchObject({ refreshToken: "r" });
});

const ROOT_AT = "https://id.example/.well-known/oauth-authorization-server";
const ROOT = { ...ISSUER, issuer: "https://id.example", registration_endpoint: undefined };

test("metadata that names another issuer, as Atlassian's does, counts if that issuer confirms it", async () => {
  const issuer = { issuer: ROOT.issuer };
  const { oauth, begin } = setUp({ issuer, pages: { [ROOT_AT]: ROOT } });
  const grant = await oauth.finish((await begin()).flow, { code: "c", iss: ROOT.issuer });
  expect(grant.client.client_id).toBe("registered");

  const pages = { [ROOT_AT]: { ...ROOT, token_endpoint: "https://id.example/elsewhere" } };
  await expect(setUp({ issuer, pages }).begin()).rejects.toThrow("give that as oauth.issuer");
});

test.each([
  ["that the server's metadata names, as PagerDuty's", { issuer: { issuer: ROOT.issuer } }],
  ["that the server does not list", { pages: { [ROOT_AT]: ROOT } }],
  ["of a server with no metadata", { pages: { [ROOT_AT]: ROOT, [`${RESOURCE_AT}/v1/mcp`]: null } }],
])("the owner can name an issuer %s", async (_, options) => {
  const { begin } = setUp({ ...options, oauth: { client_id: "ours", issuer: ROOT.issuer } });
  expect((await begin()).flow.issuer).toBe(ROOT.issuer);
});

test("an issuer that is silent on PKCE, as Cognito is, gets S256 from a client made by hand", async () => {
  const issuer = { code_challenge_methods_supported: undefined };
  const parameters = await setUp({ issuer, oauth: { client_id: "ours" } }).asked();
  expect(parameters).toMatchObject({ code_challenge_method: "S256", resource: SERVER });
});

test("Entra's metadata for all tenants is taken, and no request to it has a resource", async () => {
  const entra = "https://login.microsoftonline.com";
  const { oauth, begin, requests } = setUp({
    resource: { authorization_servers: [`${entra}/common/v2.0`] },
    pages: {
      [`${entra}/common/v2.0/.well-known/openid-configuration`]: {
        issuer: `${entra}/{tenantid}/v2.0`,
        authorization_endpoint: `${entra}/common/oauth2/v2.0/authorize`,
        token_endpoint: `${entra}/common/oauth2/v2.0/token`,
      },
      [`${entra}/common/oauth2/v2.0/token`]: { access_token: "token", refresh_token: "again" },
    },
    oauth: { client_id: "ours" },
  });
  const { url, flow } = await begin();
  await oauth.refresh(await oauth.finish(flow, { code: "c", iss: `${entra}/acme/v2.0` }));
  const sent = [new URL(url).search, ...requests.slice(-2).map(({ body }) => body)];
  expect(sent.filter((query) => new URLSearchParams(query).has("resource"))).toEqual([]);
});

test("Google is asked for offline access, and the owner's parameters come last", async () => {
  const issuer = { authorization_endpoint: "https://accounts.google.com/o/oauth2/v2/auth" };
  expect(await setUp({ issuer }).asked()).toMatchObject({
    access_type: "offline",
    prompt: "consent",
  });
  const oauth = { parameters: { prompt: null, hd: "example.com" } };
  const { access_type, prompt, hd } = await setUp({ issuer, oauth }).asked();
  expect([access_type, prompt, hd]).toEqual(["offline", undefined, "example.com"]);
});

test.each(["state", "redirect_uri", "code_challenge"])("no parameter replaces %s", (name) => {
  expect(OAuthConfig.safeParse({ parameters: { [name]: null } }).success).toBe(false);
});
