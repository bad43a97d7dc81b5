import { createHash } from "node:crypto";

export const CALLBACK = "https://chat.example/callback";
export const VERIFIER = "v".repeat(43);

/** Each caller has an address of its own, so that no test uses up another's rate. */
const anAddress = () => ({ "cf-connecting-ip": `2001:db8::${crypto.randomUUID().slice(0, 4)}` });

/** What the SDK's client asks of an app, kept in memory. */
export function memoryProvider(more = {}) {
  const kept = {};
  return {
    kept,
    redirectUrl: CALLBACK,
    clientMetadata: {
      client_name: "Chat",
      redirect_uris: [CALLBACK],
      grant_types: ["authorization_code", "refresh_token"],
    },
    state: () => "a state",
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void Object.assign(kept, { client }),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void Object.assign(kept, { tokens }),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void Object.assign(kept, { verifier }),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(kept, { discovery }),
    redirectToAuthorization: (page) => void Object.assign(kept, { page }),
    invalidateCredentials: (what) => void delete kept[what],
    ...more,
  };
}

export function register(baton, metadata = {}, headers = anAddress()) {
  const usual = { redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" };
  return baton.client().post("/oauth/register", { ...usual, ...metadata }, headers);
}

export function authorizeUrl(baton, parameters) {
  const query = new URLSearchParams({
    response_type: "code",
    redirect_uri: CALLBACK,
    code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
    code_challenge_method: "S256",
    resource: `${baton.url}/mcp`,
    ...parameters,
  });
  return `${baton.url}/oauth/authorize?${query}`;
}

/** Opens the consent page as a browser would. No redirect is ever followed. */
export async function openPage(url, init = {}) {
  const response = await fetch(url, {
    ...init,
    headers: { ...anAddress(), ...init.headers },
    redirect: "manual",
  });
  const text = await response.text();
  const cookie = response.headers.getSetCookie()[0]?.split(";")[0];
  const handle = /name="handle" value="(.+?)"/.exec(text)?.[1];
  const location = response.headers.get("location");
  return {
    status: response.status,
    headers: response.headers,
    text,
    sentBack: location ? new URL(location).searchParams : null,
    submit: (fields, headers?) =>
      openPage(url, {
        method: "POST",
        headers: { cookie, origin: new URL(url).origin, ...headers },
        body: new URLSearchParams({ handle, decision: "allow", ...fields }),
      }),
  };
}

export function postToken(baton, fields) {
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  return baton.client().post("/oauth/token", `${new URLSearchParams(fields)}`, headers);
}

/** Goes as far as the code, for a public client. */
export async function consent(baton, key) {
  const { client_id } = (await register(baton)).body;
  const { sentBack } = await (await openPage(authorizeUrl(baton, { client_id }))).submit({ key });
  const exchange = (changes?) =>
    postToken(baton, {
      grant_type: "authorization_code",
      client_id,
      code: sentBack.get("code"),
      code_verifier: VERIFIER,
      redirect_uri: CALLBACK,
      ...changes,
    });
  return { client_id, exchange };
}

export async function signIn(baton, key) {
  const { client_id, exchange } = await consent(baton, key);
  const { access_token, refresh_token } = (await exchange()).body;
  const refresh = () => postToken(baton, { grant_type: "refresh_token", client_id, refresh_token });
  return { client_id, access_token, refresh_token, refresh };
}
