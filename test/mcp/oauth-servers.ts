import { once } from "node:events";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { onTestFinished } from "vitest";
import { startMcpServer } from "../support/mcp-server.ts";

/** The SDK's example has no refresh tokens. These are good once each. */
class RotatingProvider extends DemoInMemoryAuthProvider {
  refreshTokens = new Map();
  refreshes = 0;
  expiresIn = 3600;
  /** Awaited before a refresh is answered. */
  onRefresh = () => {};

  async exchangeAuthorizationCode(client, code) {
    const { access_token } = await super.exchangeAuthorizationCode(client, code);
    return this.#issue(this.tokens.get(access_token));
  }

  async exchangeRefreshToken(_client, token, _scopes, resource) {
    this.refreshes++;
    await this.onRefresh();
    const grant = this.refreshTokens.get(token);
    this.refreshTokens.delete(token);
    if (!grant || String(grant.resource) !== String(resource)) throw new InvalidGrantError("No");
    return this.#issue(grant);
  }

  #issue(grant) {
    const [access_token, refresh_token] = [crypto.randomUUID(), crypto.randomUUID()];
    this.tokens.set(access_token, grant);
    this.refreshTokens.set(refresh_token, grant);
    return { access_token, refresh_token, token_type: "Bearer", expires_in: this.expiresIn };
  }
}

/** The SDK's example authorization server, and an MCP server that takes only its tokens. */
export async function startProtectedServer({ rotating = true, scopeForCalls } = {}) {
  const app = createMcpExpressApp();
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  const issuerUrl = new URL(`http://127.0.0.1:${listener.address().port}`);
  const Provider = rotating ? RotatingProvider : DemoInMemoryAuthProvider;
  const provider = new Provider((resource) => String(resource) === mcp.url);

  const challenge = `Bearer resource_metadata="${issuerUrl}.well-known/oauth-protected-resource/mcp"`;
  const mcp = await startMcpServer({
    tools: [{ name: "whoami", handler: () => "a customer" }],
    intercept({ headers, body }, response) {
      const refuse = (status, more = "") =>
        !!response.writeHead(status, { "www-authenticate": challenge + more }).end();
      const grant = provider.tokens.get(headers.authorization?.replace("Bearer ", ""));
      if (!grant) return refuse(401);
      const needed = body.method === "tools/call" && scopeForCalls;
      if (!needed || grant.scopes.includes(needed)) return false;
      return refuse(403, `, error="insufficient_scope", scope="${needed}"`);
    },
  });
  onTestFinished(mcp.close);
  const resourceServerUrl = new URL(mcp.url);
  app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl, scopesSupported: ["tools"] }));
  return { mcp, provider };
}

/** The user agrees. Gives the URL that the browser is then sent to. */
export async function consent(authorizationUrl) {
  const response = await fetch(authorizationUrl, { redirect: "manual" });
  return new URL(response.headers.get("location"));
}
