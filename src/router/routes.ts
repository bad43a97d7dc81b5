import * as z from "zod";
import { JsonObject } from "../api/json.ts";
import { accountRoutes, identityRoute } from "./account.ts";
import { chatRoutes } from "./chat/routes.ts";
import { configurationRoutes, measureCatalogRoute } from "./configuration.ts";
import { fileRoutes } from "./files.ts";
import { gatewayRoute } from "./gateway/routes.ts";
import { historyRoutes } from "./history.ts";
import { deliveryRoute, hookRoutes } from "./hooks.ts";
import { learningRoutes } from "./learning.ts";
import { libraryRoutes } from "./library.ts";
import { logRoutes } from "./logs.ts";
import { oauthRoutes } from "./oauth.ts";
import { openAiRoutes } from "./openai/routes.ts";
import { replayRoutes } from "./replays.ts";
import { type Route, route, under } from "./route.ts";
import { runIndexRoutes } from "./run-search.ts";
import { scheduleRoutes } from "./schedules.ts";
import { sessionListRoutes } from "./session-list.ts";
import { sessionRoutes } from "./sessions.ts";
import { tenantRoutes } from "./tenants.ts";
import { tracingRoutes } from "./tracing.ts";
import { tryEntryRoutes } from "./try-entry.ts";
import { credentialRoutes } from "./users/credentials.ts";
import { noteRoutes } from "./users/notes.ts";
import { userRoutes } from "./users/routes.ts";

let document: string | undefined;

const serviceRoutes = [
  route(
    "GET /health",
    {
      id: "getHealth",
      summary: "Whether Baton is ready",
      replies: { 200: z.object({ status: z.literal("ok") }) },
    },
    () => ({ status: "ok" }),
  ),
  route(
    "GET /openapi.json",
    { id: "getOpenApi", summary: "This document", replies: { 200: JsonObject } },
    async (context) => {
      // Built on first use, so that it adds nothing to the Worker's start-up.
      document ??= JSON.stringify((await import("./openapi/document.ts")).openApiDocument(ROUTES));
      return context.body(document, 200, { "content-type": "application/json" });
    },
  ),
];

/** Every route of the API, by its heading in /openapi.json. */
export const ROUTES: Record<string, Route[]> = {
  Sessions: [
    ...under("/v1", [...runIndexRoutes, ...sessionListRoutes]),
    ...under("/v1", sessionRoutes),
    ...under("/v1", historyRoutes),
  ],
  Chat: under("/v1", chatRoutes),
  Files: under("/v1", fileRoutes),
  Configuration: [
    ...under("/v1", [...configurationRoutes, measureCatalogRoute, ...tryEntryRoutes]),
    ...oauthRoutes,
  ],
  "End users": under("/v1", [...userRoutes, ...noteRoutes, ...credentialRoutes]),
  Hooks: [...under("/v1", hookRoutes), deliveryRoute],
  Schedules: under("/v1", scheduleRoutes),
  "Skills and examples": under("/v1", libraryRoutes),
  Learning: under("/v1", learningRoutes),
  Replays: under("/v1", replayRoutes),
  Logs: under("/v1", logRoutes),
  Tracing: under("/v1", tracingRoutes),
  Account: under("/v1", [identityRoute, ...accountRoutes]),
  Operator: [...under("/v1", tenantRoutes), ...under("/v1/shared", configurationRoutes, "Shared")],
  Compatibility: [...under("/v1", openAiRoutes), gatewayRoute],
  Service: serviceRoutes,
};
