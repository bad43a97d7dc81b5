import { createBaton } from "./worker.ts";

// One bundle is both the stock Worker and the package's `baton/worker`.
export * from "./worker.ts";

const baton = createBaton();

export const { Session, Tenant, Directory } = baton;
export default { fetch: baton.fetch };
