import type { TenantChange } from "../../api/tenants.ts";
import { changeSettings, readState, writeState } from "../../tenants/state.ts";
import { directoryStub } from "../env.ts";
import type { TenantLife } from "../tenant-life.ts";
import type { Methods } from "./types.ts";

/** What a tenant asks of the directory. */
export interface TenantNames {
  nameOf(tenant: string): string | Promise<string>;
}

export async function tenantName(life: TenantLife): Promise<string> {
  const { database } = life.live;
  const known = readState(database, "name");
  if (known) return known;
  const name = await directoryStub<TenantNames>(life.env).nameOf(readState(database, "id"));
  writeState(life.live.database, "name", name);
  return name;
}

export const settingsMethods = {
  create(life, id: string, keyHash: string, change: TenantChange) {
    const { database, keys } = life.open();
    writeState(database, "id", id);
    keys.add(keyHash, { role: "configure", description: "The first key" });
    return changeSettings(database, change);
  },

  tenantName,
  erase: (life) => life.erase(),
  settings: (life) => readState(life.live.database, "settings"),

  async changeSettings(life, change: TenantChange) {
    const settings = changeSettings(life.live.database, change);
    if (change.retention_days !== undefined) await life.wakeBy(Date.now());
    return settings;
  },
} satisfies Methods;
