import type { OAuthConfig } from "../../api/servers.ts";

/** The secrets of a server whose source uses OAuth. */
export interface ServerSecrets {
  url: string;
  headers: Record<string, string>;
  oauth?: OAuthConfig;
}

const PLAIN_SEGMENT = /^(?:[a-z]{0,12}|v\d{1,2})$/;

/** Hosted servers put keys in the query or the path, so only short plain words are shown. */
export function maskUrl(address: string): string {
  const url = new URL(address);
  const path = url.pathname
    .split("/")
    .map((segment) => (PLAIN_SEGMENT.test(segment) ? segment : "***"));
  return `${url.origin}${path.join("/")}${url.search && "?***"}`;
}
