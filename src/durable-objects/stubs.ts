import type { Directory } from "./directory.ts";
import { directoryStub, sessionStub, tenantStub } from "./env.ts";
import type { Session } from "./session.ts";
import type { Tenant } from "./tenant.ts";

export const tenantObject = tenantStub<DurableObjectStub<Tenant>>;
export const sessionObject = sessionStub<DurableObjectStub<Session>>;
export const directoryObject = directoryStub<DurableObjectStub<Directory>>;
