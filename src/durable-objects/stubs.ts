import type { Directory } from "./directory.ts";
import { directoryStub, type Env, sessionStub, tenantStub } from "./env.ts";
import { remote } from "./retries.ts";
import type { Session } from "./session.ts";
import type { TenantObject } from "./tenant.ts";

/** `DurableObjectStub` cannot express recursive JSON. All that matters is that each call is async. */
export type SessionObject = {
  [Name in keyof Session]: Session[Name] extends (...values: infer Values) => infer Result
    ? (...values: Values) => Promise<Awaited<Result>>
    : never;
};

/** Every method of a session is harmless to repeat, so a deploy need not fail a request. */
export function sessionObject(env: Env, tenant: string, name: string): SessionObject {
  return remote(() => sessionStub(env, tenant, name));
}

export const tenantObject = tenantStub<TenantObject>;
export const directoryObject = directoryStub<DurableObjectStub<Directory>>;
