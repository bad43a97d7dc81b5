import { BatonError } from "../../api/errors.ts";

export const MAX_REDIRECTS = 5;
/** Workers send no User-Agent by themselves, and some hosts refuse a request without one. */
const USER_AGENT = "Baton";
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const PRIVATE_SUFFIXES = new Set(
  "localhost localdomain local internal intranet lan home corp arpa".split(" "),
);

export interface OutboundOptions {
  /** Under `npm start`, where any HTTP address is allowed. */
  local: boolean;
  fetch?: typeof fetch;
}

/** Throws unless Baton may connect to the URL. Messages hold only its host: the rest may be secret. */
export function checkUrl(address: string | URL, { local }: OutboundOptions): void {
  const url = typeof address === "string" ? new URL(address) : address;
  const fault = local ? localFault(url) : publicFault(url);
  if (fault) {
    throw new BatonError(
      "invalid_request",
      `Baton does not connect to ${url.protocol}//${url.host}: ${fault}.`,
    );
  }
}

function localFault(url: URL): string | null {
  return /^https?:$/.test(url.protocol) ? null : "use an http:// or https:// URL";
}

function publicFault(url: URL): string | null {
  if (url.protocol !== "https:") return "use a public https:// URL";
  // The URL parser has already turned every spelling of an IPv4 address into dotted decimal.
  const labels = url.hostname.split(".").filter(Boolean);
  const suffix = labels.at(-1) ?? "";
  if (url.hostname.startsWith("[") || /^\d+$/.test(suffix)) {
    return "use a public host name, not an IP address";
  }
  return labels.length < 2 || PRIVATE_SUFFIXES.has(suffix) ? "use a public host name" : null;
}

interface Hop {
  url: URL;
  method: string;
  headers: Headers;
  body: string | ArrayBuffer | null;
}

/** The `fetch` for every URL that a tenant gave: it checks the URL, and each redirect. */
export function guardedFetch(options: OutboundOptions): typeof fetch {
  return async (input, init) => {
    const send = options.fetch ?? fetch;
    const given = input instanceof Request ? input : undefined;
    const signal = init?.signal ?? given?.signal;
    const follows = (init?.redirect ?? given?.redirect ?? "follow") === "follow";
    let hop = textHop(input, init) ?? (await firstHop(input, init));
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const { url, ...request } = hop;
      checkUrl(url, options);
      if (!request.headers.has("user-agent")) request.headers.set("user-agent", USER_AGENT);
      const response = await send(url.href, { ...request, signal, redirect: "manual" });
      const redirected = follows && REDIRECTS.has(response.status);
      const location = redirected ? response.headers.get("location") : null;
      if (location === null) return response;
      await response.body?.cancel();
      hop = nextHop(hop, response.status, new URL(location, url));
    }
    throw new BatonError(
      "invalid_request",
      `${hop.url.host} redirected more than ${MAX_REDIRECTS} times. Give the final URL.`,
    );
  };
}

/** What every run sends, which needs no `Request` to be built. */
function textHop(input: RequestInfo | URL, init: RequestInit = {}): Hop | undefined {
  const { method = "GET", headers, body } = init;
  if (typeof input !== "string" || typeof body !== "string") return undefined;
  return {
    url: new URL(input),
    method,
    headers: headers instanceof Headers ? headers : new Headers(headers),
    body,
  };
}

/** The body is held whole, since a redirect may need it again. */
async function firstHop(input: RequestInfo | URL, init?: RequestInit): Promise<Hop> {
  const request = new Request(input, { ...init, redirect: "manual" });
  return {
    url: new URL(request.url),
    method: request.method,
    headers: new Headers(request.headers),
    body: request.body && (await request.arrayBuffer()),
  };
}

function nextHop(hop: Hop, status: number, url: URL): Hop {
  const reads = hop.method === "GET" || hop.method === "HEAD";
  if (url.origin !== hop.url.origin) {
    if (!reads) {
      throw new BatonError(
        "invalid_request",
        `${hop.url.origin} redirects to ${url.origin}, and Baton sends no credentials or content on to another host. Give the final URL.`,
      );
    }
    const accept = hop.headers.get("accept") ?? "*/*";
    return { ...hop, url, headers: new Headers({ accept }) };
  }
  if (reads || status >= 307) return { ...hop, url };
  const headers = new Headers(hop.headers);
  headers.delete("content-type");
  return { url, method: "GET", headers, body: null };
}
