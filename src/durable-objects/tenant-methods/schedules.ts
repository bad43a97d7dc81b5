import type { ScheduleConfig } from "../../api/schedules.ts";
import type { PageQuery } from "../../api/tenants.ts";
import { type Condition, check } from "../../tenants/config/saved.ts";
import type { Methods } from "./types.ts";

export const scheduleMethods = {
  async putSchedule(life, name: string, config: ScheduleConfig, condition?: Condition) {
    const parts = await life.current();
    const mayWrite = () => check(parts, "schedule", name, condition);
    return parts.scheduler.put(name, config, (time) => life.wakeBy(time), mayWrite);
  },

  getSchedule: (life, name: string) => life.live.scheduler.store.view(name),
  listSchedules: (life, query: PageQuery & { user?: string }) =>
    life.live.scheduler.store.page(query),
  deleteSchedule: (life, name: string) => life.live.scheduler.store.delete(name),
} satisfies Methods;
