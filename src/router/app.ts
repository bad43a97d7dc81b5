import { Hono } from "hono";
import { BatonError } from "../api/errors.ts";
import { clipEnd } from "../api/text.ts";
import { accountRoutes, identityRoutes } from "./account.ts";
import { authenticate } from "./authentication.ts";
import { catalogSizeRoutes } from "./catalog-size.ts";
import { configurationRoutes } from "./configuration.ts";
import { consoleRoutes } from "./console.ts";
import type { AppEnv } from "./context.ts";
import { gatewayRoutes } from "./gateway/routes.ts";
import { historyRoutes } from "./history.ts";
import { deliveryRoutes, hookRoutes } from "./hooks.ts";
import { learningRoutes } from "./learning.ts";
import { oauthRoutes } from "./oauth.ts";
import { openAiErrors } from "./openai/errors.ts";
import { openAiRoutes } from "./openai/routes.ts";
import { openApiRoutes } from "./openapi/routes.ts";
import { authorize } from "./permissions.ts";
import { refuseUnknownParameters } from "./queries.ts";
import { allowOrigins, logRequest, replyWithError, requireSecrets } from "./requests.ts";
import { sessionListRoutes } from "./session-list.ts";
import { sessionRoutes } from "./sessions.ts";
import { tenantRoutes } from "./tenants.ts";

export const app = new Hono<AppEnv>();

app.use(logRequest, allowOrigins, requireSecrets);
app.get("/health", (context) => context.json({ status: "ok" }));
app.route("/", consoleRoutes);
app.route("/", deliveryRoutes);
app.route("/", oauthRoutes);
app.route("/", openApiRoutes);

app.use("/mcp", authenticate, authorize);
app.route("/mcp", gatewayRoutes);

app.use("/v1/chat/*", openAiErrors);
app.use("/v1/models/*", openAiErrors);
app.use("/v1/*", authenticate, authorize, refuseUnknownParameters);
app.route("/v1/tenants", tenantRoutes);
app.route("/v1/shared", configurationRoutes);
app.route("/v1", configurationRoutes);
app.route("/v1", catalogSizeRoutes);
app.route("/v1", accountRoutes);
app.route("/v1", identityRoutes);
app.route("/v1", learningRoutes);
app.route("/v1", openAiRoutes);
app.route("/v1/hooks", hookRoutes);
app.route("/v1/sessions", sessionListRoutes);
app.route("/v1/sessions", sessionRoutes);
app.route("/v1/sessions", historyRoutes);

app.onError(replyWithError);
app.notFound((context) => {
  const route = `${context.req.method} ${clipEnd(context.req.path, 200)}`;
  return replyWithError(
    new BatonError("not_found", `There is no route ${route}. Check the method and the path.`),
    context,
  );
});
