import { Unreachable } from "../runs/session-services.ts";

const PAUSES_MS = [50, 250, 1000];

/**
 * Repeats a call to an object that was reset under it. `call` must be harmless to repeat, and
 * take a new stub each time, since one that has failed stays broken.
 */
export async function withRetries<Result>(call: () => Result): Promise<Awaited<Result>> {
  for (const pause of PAUSES_MS) {
    try {
      return await call();
    } catch (error) {
      if (!isRetryable(error)) throw error;
      await scheduler.wait(pause);
    }
  }
  return await call();
}

function isRetryable(error: unknown): boolean {
  const { retryable, overloaded, durableObjectReset } = Object(error) as Record<string, unknown>;
  return Boolean(retryable || durableObjectReset) && !overloaded;
}

type Methods = Record<string | symbol, (...values: unknown[]) => unknown>;

/** Another object's methods, each called on a new stub and again if that object is reset. */
export function remote<Target extends object>(
  stub: () => unknown,
  translate = (error: unknown) => error,
): Target {
  return new Proxy({} as Target, {
    get:
      (_, method) =>
      (...values: unknown[]) =>
        withRetries(() => (stub() as Methods)[method]?.(...values)).catch((error) => {
          throw translate(error);
        }),
  });
}

/**
 * `remote` for a run, which must tell the platform's faults from Baton's own. The platform throws a
 * plain `Error`, or a `TypeError` for a method that an object still on the last deploy lacks.
 */
export function reachable<Target extends object>(stub: () => unknown): Target {
  return remote(stub, (error) => {
    const { name, message } = Object(error) as Error;
    const passes = name === "Error" || /does not implement/.test(message);
    return passes ? new Unreachable(message, { cause: error }) : error;
  });
}
