import { DurableObject } from "cloudflare:workers";
import { keepingAlarm } from "./alarms.ts";
import type { Env } from "./env.ts";
import { TenantLife } from "./tenant-life.ts";
import { accountMethods } from "./tenant-methods/account.ts";
import { catalogMethods } from "./tenant-methods/catalog.ts";
import { type Changing, configurationMethods } from "./tenant-methods/configuration.ts";
import { historyMethods } from "./tenant-methods/history.ts";
import { keyMethods } from "./tenant-methods/keys.ts";
import { libraryMethods } from "./tenant-methods/library.ts";
import { scheduleMethods } from "./tenant-methods/schedules.ts";
import { settingsMethods } from "./tenant-methods/settings.ts";
import { sharingMethods } from "./tenant-methods/sharing.ts";
import type { StubOf } from "./tenant-methods/types.ts";
import { userMethods } from "./tenant-methods/users.ts";

const TOPICS = [
  accountMethods,
  catalogMethods,
  configurationMethods,
  historyMethods,
  keyMethods,
  libraryMethods,
  scheduleMethods,
  settingsMethods,
  sharingMethods,
  userMethods,
] as const;

export type TenantObject = Omit<StubOf<typeof TOPICS>, "change"> & Changing;

/** One tenant's configuration, catalog, keys and budget. It stores nothing until `create`. */
export class Tenant extends DurableObject<Env> {
  readonly #life = new TenantLife(this.ctx, this.env);

  override alarm(alarm?: AlarmInvocationInfo): Promise<void> {
    return keepingAlarm(this.ctx.storage, alarm, () => this.#life.sweep());
  }

  // RPC reaches only what is on the prototype. An `RpcTarget` for each topic would give every
  // caller a stub to dispose of, and to take again for a retry.
  static {
    for (const [name, method] of TOPICS.flatMap((topic) => Object.entries(topic))) {
      if (name in Tenant.prototype) throw new Error(`A tenant has two methods named "${name}".`);
      Object.assign(Tenant.prototype, {
        async [name](this: Tenant, ...values: unknown[]) {
          return Reflect.apply(method, undefined, [this.#life, ...values]);
        },
      });
    }
  }
}
