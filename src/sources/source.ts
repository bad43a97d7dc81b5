// What a tool source is made with. The interface itself is in api/tool-source.ts.
import { Buffer } from "node:buffer";
import { unescape as percentDecode } from "node:querystring";
import type * as z from "zod";
import type { SourceSecrets, ToolSource } from "../api/tool-source.ts";

/** Infers the types of the body and the secrets. Only the first shows outside the source. */
export function toolSource<Config extends z.ZodObject, Secrets extends SourceSecrets>(
  source: ToolSource<Config, Secrets>,
): ToolSource<Config> {
  return source;
}

/** The address from which `httpSecrets` made these, when it was given no headers. */
export function addressFrom(address: string, { Authorization }: Record<string, string> = {}) {
  if (!Authorization) return address;
  const pair = Buffer.from(Authorization.replace("Basic ", ""), "base64").toString();
  const [username = "", ...password] = pair.split(":");
  const url = new URL(address);
  url.username = encodeURIComponent(username);
  url.password = encodeURIComponent(password.join(":"));
  return url.href;
}

/** `fetch` takes no credentials in a URL, so those become a header. */
export function httpSecrets(address: string, given?: Record<string, string>) {
  const url = new URL(address);
  const headers = { ...given };
  if ((url.username || url.password) && !new Headers(headers).has("authorization")) {
    const pair = percentDecode(`${url.username}:${url.password}`);
    headers.Authorization = `Basic ${Buffer.from(pair).toString("base64")}`;
  }
  url.username = "";
  url.password = "";
  return { url: url.href, headers };
}
