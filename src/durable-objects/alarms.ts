import { isBatonError } from "../api/errors.ts";
import { logFault } from "../api/log.ts";

export const SLOW_ALARM_MS = 5 * 60_000;
/** The platform tries a failed alarm again six times, and then drops it. */
const QUICK_RETRIES = 4;

/**
 * Does an alarm's work, and keeps a slow alarm through a fault that lasts, such as a stored format
 * that is newer than this Baton. Without it, nothing would go on once the fault is mended.
 */
export async function keepingAlarm(
  storage: Pick<DurableObjectStorage, "setAlarm">,
  alarm: AlarmInvocationInfo | undefined,
  work: () => unknown,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    const lasts =
      isBatonError(error, "not_configured") || (alarm?.retryCount ?? 0) >= QUICK_RETRIES;
    if (!lasts) throw error;
    logFault("alarm", error);
    await storage.setAlarm(Date.now() + SLOW_ALARM_MS);
  }
}
