import { UserId } from "../api/names.ts";
import { pageOf } from "../api/replies.ts";
import { Schedule, ScheduleConfig } from "../api/schedules.ts";
import { PageQuery } from "../api/tenants.ts";
import { isLocal } from "../durable-objects/env.ts";
import { checkOutputSchema } from "../runs/output/typed-output.ts";
import { checkUrl } from "../tenants/security/outbound.ts";
import { callersTenant } from "./context.ts";
import { route } from "./route.ts";
import { savingRoutes } from "./saving.ts";

export const scheduleRoutes = [
  route(
    "GET /schedules",
    {
      id: "listSchedules",
      summary: "List the schedules",
      query: PageQuery.extend({ user: UserId.optional().describe("Only this end user's.") }),
      replies: { 200: pageOf(Schedule) },
    },
    (context, { query }) => callersTenant(context).listSchedules(query),
  ),
  route(
    "GET /schedules/{name}",
    { id: "getSchedule", summary: "Read the schedule", replies: { 200: Schedule } },
    (context, { name }) => callersTenant(context).getSchedule(name),
  ),
  ...savingRoutes("Schedule", {
    body: ScheduleConfig,
    view: Schedule,
    save(context, name, body, { condition }) {
      checkOutputSchema(body.output_schema);
      if (body.callback) checkUrl(body.callback.url, { local: isLocal(context.env) });
      return callersTenant(context).putSchedule(name, body, condition);
    },
  }),
  route(
    "DELETE /schedules/{name}",
    { id: "deleteSchedule", summary: "Delete the schedule", replies: { 204: null } },
    (context, { name }) => callersTenant(context).deleteSchedule(name),
  ),
];
