import { Tracing, TracingConfig } from "../api/tracing.ts";
import { isLocal } from "../durable-objects/env.ts";
import type { Condition } from "../tenants/config/saved.ts";
import { checkUrl } from "../tenants/security/outbound.ts";
import { type AppContext, callersTenant } from "./context.ts";
import { route } from "./route.ts";
import { Change, changeEntry, patched } from "./saving.ts";

function save(context: AppContext, config: TracingConfig, condition?: Condition) {
  checkUrl(config.url, { local: isLocal(context.env) });
  return callersTenant(context).change("putTracing", config, condition);
}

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
      body: TracingConfig,
      replies: { 200: Tracing },
    },
    (context, { body }) => save(context, body),
  ),
  route(
    "PATCH /tracing",
    {
      id: "changeTracing",
      summary: "Change some fields of the setting",
      body: Change,
      replies: { 200: Tracing },
    },
    (context, { body }) =>
      changeEntry(context, "tracing", "", (saved, condition) =>
        save(context, patched(TracingConfig, saved, body), condition),
      ),
  ),
  route(
    "DELETE /tracing",
    { id: "deleteTracing", summary: "Stop sending traces", replies: { 204: null } },
    (context) => callersTenant(context).change("deleteTracing"),
  ),
];
