// The built Worker, whole and unchanged, with its storage, clock and network under a test's control.
import { freezeClock, pendingTimers, tick, trackTimers } from "./clock.js";
import "./network.js";
import { countRequests, faults, plan, records, watch } from "./objects.js";
import * as product from "./product.js";

function watched(Base, binding) {
  return class extends Base {
    #record;

    constructor(ctx, env) {
      const record = watch(ctx, binding);
      super(ctx, countRequests(env, record));
      this.#record = record;
    }

    alarm(...values) {
      tick();
      this.#record.alarms++;
      return super.alarm(...values);
    }

    abortForTest() {
      this.ctx.abort("aborted by a test");
    }

    schemaForTest() {
      const sql = "SELECT sql FROM sqlite_master WHERE substr(name, 1, 1) != '_' ORDER BY name";
      return this.ctx.storage.sql.exec(sql).toArray();
    }

    sqlForTest(sql) {
      this.ctx.storage.sql.exec(sql);
    }

    alarmForTest() {
      return this.ctx.storage.getAlarm();
    }
  };
}

export const Session = watched(product.Session, "SESSION");
export const Tenant = watched(product.Tenant, "TENANT");
export const Directory = watched(product.Directory, "DIRECTORY");

// An object that is about to be aborted logs its refused writes, which would bury a test's output.
const logs = [];
console.error = (...values) => logs.push(values);

const stubOf = (env, { binding, id }) => env[binding].get(env[binding].idFromString(id));

const controls = {
  plan,
  faults: () => faults,
  objects: () => [...records.values()],
  logs: () => logs,
  abort: (object, env) =>
    stubOf(env, object)
      .abortForTest()
      .catch(() => {}),
  alarm: (object, env) => stubOf(env, object).alarmForTest(),
  schema: (object, env) => stubOf(env, object).schemaForTest(),
  sql: (object, env) => stubOf(env, object).sqlForTest(object.sql),
  freezeClock,
  trackTimers,
  pendingTimers,
};

export default {
  async fetch(request, env, ctx) {
    const control = /^\/test\/(\w+)$/.exec(new URL(request.url).pathname)?.[1];
    if (control) return Response.json((await controls[control](await request.json(), env)) ?? null);
    tick();
    return product.default.fetch(request, countRequests(env), ctx);
  },
};
