import type { EndpointConfig } from "./endpoints.ts";

type Address = Pick<EndpointConfig, "base_url" | "api_key">;

export function addressOf(endpoint: Address): { url: string; headers: Record<string, string> } {
  const url = new URL(endpoint.base_url);
  const headers: Record<string, string> = {
    "content-type": "application/json",
    accept: "text/event-stream, application/json",
  };
  const key = endpoint.api_key?.trim();
  if (key) headers.authorization = `Bearer ${key}`;
  const base = url.pathname.replace(/(\/chat\/completions)?\/?$/, "");
  return { url: `${url.origin}${base}/chat/completions${url.search}`, headers };
}

/** What an error from the endpoint must not repeat. */
export function secretsOf(endpoint: Address): string[] {
  const { searchParams } = new URL(endpoint.base_url);
  const credential = addressOf(endpoint).headers.authorization?.replace(/^\w+ /, "") ?? "";
  return [credential, ...searchParams.values()];
}
