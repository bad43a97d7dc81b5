import { app } from "./router/app.ts";

export { Directory } from "./durable-objects/directory.ts";
export { Session } from "./durable-objects/session.ts";
export { Tenant } from "./durable-objects/tenant.ts";

export default app;
