import { exports } from "cloudflare:workers";
import { Directory } from "./durable-objects/directory.ts";
import { type Env, isLocal } from "./durable-objects/env.ts";
import { Session } from "./durable-objects/session.ts";
import { Tenant } from "./durable-objects/tenant.ts";
import { app } from "./router/app.ts";
import { type BatonOptions, checkOptions } from "./sources/function-tools.ts";

export type { LanguageModel, WorkerModel } from "./api/worker-models.ts";
export type { BatonOptions, Tool, ToolContext } from "./sources/function-tools.ts";
export { tool } from "./sources/function-tools.ts";

/** Cloudflare constructs it. The Worker only has to export it, under its own name. */
export type DurableObjectClass = new (state: never, env: never) => object;

export interface BatonWorker {
  /** Serves Baton's API and its console. */
  fetch(request: Request, env: object, context: unknown): Promise<Response>;
  Session: DurableObjectClass;
  Tenant: DurableObjectClass;
  Directory: DurableObjectClass;
}

const CLASSES = { SESSION: "Session", TENANT: "Tenant", DIRECTORY: "Directory" } as const;

/**
 * Puts Baton inside your own Worker, with your functions as tools and your models as endpoints.
 *
 * ```ts
 * const baton = createBaton({ tools: [getOrder, refundOrder] });
 * export const { Session, Tenant, Directory } = baton;
 * export default { fetch: baton.fetch };
 * ```
 */
export function createBaton(options: BatonOptions = {}): BatonWorker {
  const functions = checkOptions(options);
  const assemble = (env: object) =>
    ({ ...env, ...namespacesIn(env), functions: { ...functions, env } }) as Env;
  const assembled = (Base: new (state: DurableObjectState, env: Env) => object) =>
    class extends Base {
      constructor(state: DurableObjectState, env: object) {
        super(state, assemble(env));
      }
    };
  return {
    async fetch(request, bindings, context) {
      const env = assemble(bindings);
      const message = configurationFault(env);
      if (!message) return app.fetch(request, env, context as ExecutionContext);
      return Response.json({ error: { code: "not_configured", message } }, { status: 503 });
    },
    Session: assembled(Session),
    Tenant: assembled(Tenant),
    Directory: assembled(Directory),
  };
}

/** A Worker reaches the classes that it exports without a binding, so a binding is optional. */
function namespacesIn(env: object) {
  const isNamespace = (value: unknown) => Object(value).getByName !== undefined;
  return Object.fromEntries(
    Object.entries(CLASSES).map(([binding, name]) => {
      const bound = Reflect.get(env, binding);
      return [binding, isNamespace(bound) ? bound : [Reflect.get(exports, name)].find(isNamespace)];
    }),
  );
}

function configurationFault(env: Env): string | undefined {
  if (!env.SESSION || !env.TENANT || !env.DIRECTORY) {
    return "Baton's Durable Objects are missing. Export Session, Tenant and Directory from the Worker, and list them under new_sqlite_classes in its Wrangler configuration's migrations.";
  }
  // Without it, a tenant's URL on this Worker's own zone would reach its origin directly.
  if (!isLocal(env) && !Cloudflare.compatibilityFlags.global_fetch_strictly_public) {
    return 'Add "global_fetch_strictly_public" to compatibility_flags in the Wrangler configuration. It keeps tenants away from your private origins.';
  }
  return undefined;
}
