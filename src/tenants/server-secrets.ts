import { Buffer } from "node:buffer";
import { unescape as percentDecode } from "node:querystring";
import type { OAuthConfig, ServerConfig } from "../api/servers.ts";

/** What `SealedServer.secrets` holds. */
export interface ServerSecrets {
  url: string;
  headers: Record<string, string>;
  oauth?: OAuthConfig;
}

const PLAIN_SEGMENT = /^(?:[a-z]{0,12}|v\d{1,2})$/;

/** `fetch` takes no credentials in a URL, so those become a header. */
export function secretsOf(config: ServerConfig): ServerSecrets {
  const url = new URL(config.url);
  const headers = { ...config.headers };
  if ((url.username || url.password) && !new Headers(headers).has("authorization")) {
    const pair = percentDecode(`${url.username}:${url.password}`);
    headers.Authorization = `Basic ${Buffer.from(pair).toString("base64")}`;
  }
  url.username = "";
  url.password = "";
  return { url: url.href, headers, oauth: config.oauth };
}

/** Hosted servers put keys in the query or the path, so only short plain words are shown. */
export function maskUrl(address: string): string {
  const url = new URL(address);
  const path = url.pathname
    .split("/")
    .map((segment) => (PLAIN_SEGMENT.test(segment) ? segment : "***"));
  return `${url.origin}${path.join("/")}${url.search && "?***"}`;
}
