// The built Worker, counting the commits that hold something up: a request, a reply or a flush that
// comes while a write is unconfirmed. Runs must come one at a time, since `fetch` names no object.
import * as product from "./product.js";

const WRITES = /^\s*(INSERT|UPDATE|DELETE)/;
/** The kinds of object whose last write is unconfirmed, and has not been counted. */
const unconfirmed = new Set();
let counting = false;
let waits = 0;

/** @param {string} kind */
function send(kind) {
  if (unconfirmed.delete(kind) && counting) waits++;
}

const sendRequest = globalThis.fetch;
globalThis.fetch = (...values) => {
  send("session");
  return sendRequest(...values);
};

/**
 * @param {string} kind
 * @param {DurableObjectState} ctx
 */
function watch(kind, ctx) {
  const { storage } = ctx;
  const [exec, sync] = [storage.sql.exec.bind(storage.sql), storage.sync.bind(storage)];
  /** The writes of one turn of the event loop are one commit. */
  let open = false;
  storage.sql.exec = (sql, ...parameters) => {
    if (WRITES.test(sql) && !open) {
      open = true;
      unconfirmed.add(kind);
      queueMicrotask(async () => {
        await sync();
        open = false;
        unconfirmed.delete(kind);
      });
    }
    return exec(sql, ...parameters);
  };
  storage.sync = () => {
    send(kind);
    return sync();
  };
  return ctx;
}

export class Session extends product.Session {
  /**
   * @param {DurableObjectState} ctx
   * @param {{ TENANT: DurableObjectNamespace }} env
   */
  constructor(ctx, env) {
    /** @param {string} name */
    const getByName = (name) => {
      send("session");
      return env.TENANT.getByName(name);
    };
    super(watch("session", ctx), { ...env, TENANT: { getByName } });
  }

  /** @param {unknown[]} values */
  async startRun(...values) {
    [counting, waits] = [true, 0];
    const reply = await super.startRun(...values);
    send("session");
    counting = false;
    return reply;
  }
}

export class Tenant extends product.Tenant {
  /**
   * @param {DurableObjectState} ctx
   * @param {unknown} env
   */
  constructor(ctx, env) {
    super(watch("tenant", ctx), env);
  }

  /** @param {unknown[]} values */
  async admit(...values) {
    const admission = await super.admit(...values);
    send("tenant");
    return admission;
  }
}

export const { Directory } = product;

export default {
  /** @param {[Request, unknown, ExecutionContext]} values */
  fetch: (...values) =>
    values[0].url.endsWith("/bench/waits")
      ? Response.json(waits)
      : product.default.fetch(...values),
};
