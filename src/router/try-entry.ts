import * as z from "zod";
import { AcceptedDelivery, type HookConfig } from "../api/hooks.ts";
import { Json, type Page } from "../api/json.ts";
import { ServerName } from "../api/names.ts";
import { pageOf } from "../api/replies.ts";
import type { ScheduleConfig } from "../api/schedules.ts";
import { PageQuery } from "../api/tenants.ts";
import { DueTimes, HookPreview, PromptReply, PromptRequest, ServerTool } from "../api/try-entry.ts";
import { dueTimeAfter } from "../tenants/schedules/due-times.ts";
import { newRun, requestOf } from "../tenants/schedules/scheduler.ts";
import { previewDelivery } from "../webhooks/receive.ts";
import { readBytes } from "./body.ts";
import { addressOf, callersSession, callersTenant } from "./context.ts";
import { outputOf, runJob } from "./jobs.ts";
import { route } from "./route.ts";
import { callersTrace } from "./trace-context.ts";

const TimesQuery = z.object({ limit: z.coerce.number().int().min(1).max(100).default(5) });

/** Routes that try a saved entry, each in the way that suits its kind. */
export const tryEntryRoutes = [
  route(
    "POST /endpoints/{name}/try",
    {
      id: "tryEndpoint",
      summary: "Send the endpoint one prompt",
      body: PromptRequest,
      replies: { 200: PromptReply },
    },
    async (context, { name, body: { input } }) => {
      const run = await runJob(context, { kind: "prompt", request: { model: name, task: input } });
      return { ...(outputOf(run) as object), usage: run.usage };
    },
  ),
  route(
    "GET /servers/{name}/tools",
    {
      id: "listServerTools",
      summary: "List the server's tools, by name",
      params: { name: ServerName },
      query: PageQuery,
      replies: { 200: pageOf(ServerTool) },
    },
    async (context, { name, query: { after, limit } }): Promise<Page<ServerTool>> => {
      const tenant = callersTenant(context);
      await tenant.getConfig("server", name);
      const all = (await tenant.toolNames(name)).map((tool) => tool.name);
      const later = all.filter((tool) => tool > after).sort();
      const names = later.slice(0, Math.min(limit, 100));
      const data = (await tenant.tools(name, names)).map((tool) => ({
        name: tool.name,
        description: tool.description,
        read_only: tool.readOnly === true,
        destructive: tool.destructive === true,
      }));
      data.sort((one, other) => (one.name < other.name ? -1 : 1));
      return { data, next: names.length < later.length ? (names.at(-1) ?? null) : null };
    },
  ),
  route(
    "GET /schedules/{name}/times",
    {
      id: "listDueTimes",
      summary: "List the schedule's next due times",
      query: TimesQuery,
      replies: { 200: DueTimes },
    },
    async (context, { name, query: { limit } }) => {
      const schedule = await callersTenant(context).getSchedule(name);
      const data: string[] = [];
      for (let time = dueTimeAfter(schedule, Date.now()); time !== null && data.length < limit; ) {
        data.push(new Date(time).toISOString());
        time = dueTimeAfter(schedule, time);
      }
      return { data };
    },
  ),
  route(
    "POST /schedules/{name}/run",
    {
      id: "runSchedule",
      summary: "Start the schedule's run now, beside those that are due",
      replies: { 202: AcceptedDelivery },
    },
    async (context, { name }): Promise<AcceptedDelivery> => {
      const config = (await callersTenant(context).saved("schedule", name))
        .config as ScheduleConfig;
      const { id, session } = newRun({ name, config }, Date.now());
      const request = requestOf(config, { schedule: name });
      await callersSession(context, session).startRun(
        addressOf(context, session),
        { id, request, anonymous: true, scheduled: true, trace: callersTrace(context) },
        { mode: "background" },
      );
      return { session, run: id };
    },
  ),
  route(
    "POST /hooks/{name}/preview",
    {
      id: "previewHook",
      summary: "See what the hook would make of a payload, and start nothing",
      body: Json,
      raw: true,
      replies: { 200: HookPreview },
    },
    async (context, { name }) => {
      const body = await readBytes(context.req.raw);
      const hook = (await callersTenant(context).saved("hook", name)).config as HookConfig;
      return previewDelivery({ ...hook, name }, { headers: context.req.raw.headers, body });
    },
  ),
];
