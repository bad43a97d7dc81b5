import type { EndpointConfig } from "./endpoints.ts";

type Address = Pick<EndpointConfig, "base_url" | "api_key" | "headers">;

/** Where to post to a Chat Completions endpoint. */
export function addressOf(endpoint: Address): { url: string; headers: Record<string, string> } {
  const url = new URL(endpoint.base_url);
  const headers: Record<string, string> = {
    "content-type": "application/json",
    accept: "text/event-stream, application/json",
  };
  const key = endpoint.api_key?.trim();
  if (key) headers.authorization = `Bearer ${key}`;
  for (const [name, value] of Object.entries(endpoint.headers ?? {}))
    headers[name.toLowerCase()] = value;
  const base = url.pathname.replace(/(\/chat\/completions)?\/?$/, "");
  return { url: `${url.origin}${base}/chat/completions${url.search}`, headers };
}

/** What an error from the endpoint must not repeat. */
export function secretsOf({ base_url, api_key = "", headers = {} }: Address): string[] {
  const values = [api_key.trim(), ...Object.values(headers)];
  const withoutScheme = values.map((value) => value.replace(/^\w+ /, ""));
  return [...withoutScheme, ...new URL(base_url).searchParams.values()];
}

/** Whether an endpoint's stored secrets may follow it. On this machine, any port or name will do. */
export function isSameHost(from: string, to: string): boolean {
  return new URL(from).origin === new URL(to).origin || (isLoopback(from) && isLoopback(to));
}

export function isLoopback(url: string): boolean {
  return ["localhost", "127.0.0.1", "[::1]"].includes(URL.parse(url)?.hostname ?? "");
}
