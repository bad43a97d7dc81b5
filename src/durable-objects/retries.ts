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
