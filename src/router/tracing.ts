import * as z from "zod";
import { Tracing, TracingConfig } from "../api/tracing.ts";
import { isLocal } from "../durable-objects/env.ts";
import { checkUrl } from "../tenants/security/outbound.ts";
import { callersTenant } from "./context.ts";
import { route } from "./route.ts";

const TracingQuery = z.object({
  keep_secrets: z
    .enum(["true", "false"])
    .optional()
    .describe(
      "Keep the stored `headers` if the body leaves them out, and the stored `url` if the body gives it as it is shown.",
    ),
});

export const tracingRoutes = [
  route(
    "GET /tracing",
    {
      id: "getTracing",
      summary: "Read where traces are sent, and whether they arrive",
      replies: { 200: Tracing },
    },
    (context) => callersTenant(context).getTracing(),
  ),
  route(
    "PUT /tracing",
    {
      id: "putTracing",
      summary: "Send traces to an OpenTelemetry collector",
      query: TracingQuery,
      body: TracingConfig,
      replies: { 200: Tracing },
    },
    (context, { query, body }) => {
      checkUrl(body.url, { local: isLocal(context.env) });
      return callersTenant(context).change("putTracing", body, query.keep_secrets === "true");
    },
  ),
  route(
    "DELETE /tracing",
    { id: "deleteTracing", summary: "Stop sending traces", replies: { 204: null } },
    (context) => callersTenant(context).change("deleteTracing"),
  ),
];
