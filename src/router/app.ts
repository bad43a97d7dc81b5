import { Hono } from "hono";
import { BatonError } from "../api/errors.ts";
import { clipEnd } from "../api/text.ts";
import { authenticate } from "./authentication.ts";
import { consoleRoutes } from "./console.ts";
import type { AppEnv } from "./context.ts";
import { checkOrigin, refuseOtherMethods } from "./gateway/routes.ts";
import { authenticateAtGateway, challenge, gatewayOAuthRoutes } from "./gateway-oauth/routes.ts";
import { openAiErrors } from "./openai/errors.ts";
import { authorize } from "./permissions.ts";
import { allowOrigins, logRequest, replyWithError, requireSecrets } from "./requests.ts";
import { ROUTES } from "./routes.ts";

export const app = new Hono<AppEnv>();

app.use(logRequest, allowOrigins, requireSecrets);
app.use("/mcp", challenge, authenticateAtGateway, authorize, checkOrigin);
app.use("/v1/chat/*", openAiErrors);
app.use("/v1/models/*", openAiErrors);
app.use("/v1/*", authenticate, authorize);

for (const { method, path, handle } of Object.values(ROUTES).flat()) {
  app.on(method, path.replace(/\{(\w+)\}/g, ":$1"), handle);
}
app.route("/", consoleRoutes);
app.route("/", gatewayOAuthRoutes);
app.all("/mcp", refuseOtherMethods);

app.onError(replyWithError);
app.notFound((context) => {
  const route = `${context.req.method} ${clipEnd(context.req.path, 200)}`;
  return replyWithError(
    new BatonError("not_found", `There is no route ${route}. Check the method and the path.`),
    context,
  );
});
