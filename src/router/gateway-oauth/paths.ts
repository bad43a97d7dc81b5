import { isLoopback } from "../../api/endpoint-address.ts";
import type { AppContext } from "../context.ts";

export const PATHS = {
  gateway: "/mcp",
  resourceMetadata: "/.well-known/oauth-protected-resource/mcp",
  /** Where clients that ignore the challenge look. */
  rootResourceMetadata: "/.well-known/oauth-protected-resource",
  serverMetadata: "/.well-known/oauth-authorization-server",
  register: "/oauth/register",
  authorize: "/oauth/authorize",
  token: "/oauth/token",
};

/** The only scope: the gateway's tools. */
export const SCOPE = "mcp";

/**
 * The origin that was asked, so each of a Worker's domains has tokens of its own. There is none,
 * and so no OAuth, without the KV namespace or where tokens would travel in the clear.
 */
export function issuerOf({ env, req }: AppContext): string | undefined {
  if (!env.BATON_OAUTH) return undefined;
  const { origin, protocol } = new URL(req.url);
  return protocol === "https:" || isLoopback(origin) ? origin : undefined;
}
