import { DurableObject } from "cloudflare:workers";
import { keepingAlarm } from "./alarms.ts";
import type { Env } from "./env.ts";
import { accountCalls } from "./tenant-calls/account.ts";
import type { Served } from "./tenant-calls/calls.ts";
import { catalogCalls } from "./tenant-calls/catalog.ts";
import { type Changing, configurationCalls } from "./tenant-calls/configuration.ts";
import { historyCalls } from "./tenant-calls/history.ts";
import { keyCalls } from "./tenant-calls/keys.ts";
import { libraryCalls } from "./tenant-calls/library.ts";
import { scheduleCalls } from "./tenant-calls/schedules.ts";
import { settingsCalls } from "./tenant-calls/settings.ts";
import { sharingCalls } from "./tenant-calls/sharing.ts";
import { userCalls } from "./tenant-calls/users.ts";
import { TenantLife } from "./tenant-life.ts";

const TOPICS = [
  accountCalls,
  catalogCalls,
  configurationCalls,
  historyCalls,
  keyCalls,
  libraryCalls,
  scheduleCalls,
  settingsCalls,
  sharingCalls,
  userCalls,
] as const;

export type TenantObject = Omit<Served<typeof TOPICS>, "change"> & Changing;

/** One tenant's configuration, catalog, keys and budget. It stores nothing until `create`. */
export class Tenant extends DurableObject<Env> {
  readonly #life = new TenantLife(this.ctx, this.env);

  override alarm(alarm?: AlarmInvocationInfo): Promise<void> {
    return keepingAlarm(this.ctx.storage, alarm, () => this.#life.sweep());
  }

  // RPC reaches only what is on the prototype. An `RpcTarget` for each topic would give every
  // caller a stub to dispose of, and to take again for a retry.
  static {
    for (const [name, call] of TOPICS.flatMap((calls) => Object.entries(calls))) {
      if (name in Tenant.prototype) throw new Error(`A tenant has two methods named "${name}".`);
      Object.assign(Tenant.prototype, {
        async [name](this: Tenant, ...values: unknown[]) {
          return Reflect.apply(call, undefined, [this.#life, ...values]);
        },
      });
    }
  }
}
