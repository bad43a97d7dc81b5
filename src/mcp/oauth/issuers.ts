// Where well-known issuers depart from the standards that MCP names.

type Parameters = Record<string, string | null>;

/** By the host of the authorization endpoint. Null leaves a parameter out. */
const PARAMETERS: [RegExp, Parameters][] = [
  // Google gives a refresh token only for offline access, and only when it asks for consent.
  [/^accounts\.google\.com$/, { access_type: "offline", prompt: "consent" }],
  // Entra takes the audience from the scopes, and refuses a `resource` that is a server's URL.
  [/^login\.microsoftonline\.(?:com|us)$|\.ciamlogin\.com$/, { resource: null }],
];

/** Entra's metadata for all tenants has this in its issuer, where a real one has the tenant. */
const ANY_TENANT = "{tenantid}";

export function parametersFor(authorizationEndpoint: string): Parameters {
  const { host } = new URL(authorizationEndpoint);
  return PARAMETERS.find(([hosts]) => hosts.test(host))?.[1] ?? {};
}

/** Whether `issuer` is the one that some metadata names as `named`. */
export function isIssuer(named: string, issuer: string): boolean {
  const [wanted = [], given = []] = [named, issuer].map((url) => url.replace(/\/$/, "").split("/"));
  // The first three parts are the scheme and the host.
  const fits = (part: string, at: number) => part === given[at] || (at > 2 && part === ANY_TENANT);
  return wanted.length === given.length && wanted.every(fits);
}
