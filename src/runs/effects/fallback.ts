import { isBatonError } from "../../api/errors.ts";
import type { RunPosition } from "../../api/event-type.ts";
import type { SealedEndpoint } from "../../tenants/admission/admission.ts";
import type { RunView } from "../journal/run-record.ts";
import { endpointOf } from "../journal/run-store.ts";
import type { EffectScope } from "./effect-scope.ts";

/** How many endpoints may be asked for one reply, and how many have been. */
export interface Chain {
  length: number;
  tried: number;
}

/**
 * Asks the endpoint, and each of its fallbacks in turn for as long as they are unavailable. Those
 * that are known to be down go last, so they are waited for only if nothing else answers.
 */
export async function askWithFallback(
  { attempt, services }: EffectScope,
  name: string,
  place: RunPosition,
  ask: (endpoint: SealedEndpoint, chain: Chain) => Promise<void>,
): Promise<void> {
  const { record } = attempt;
  const { endpoints, outages: { down = [], recovering = [] } = {} } = record.settings.config;
  const { fallback = [] } = endpointOf(record.settings, name);
  const names = [...new Set([name, ...fallback])].filter((each) => Object.hasOwn(endpoints, each));
  const failed = names.length > 1 ? failedIn(record) : [];
  const isDown = (each: string) => Number(down.includes(each) || failed.includes(each));
  const order = names.toSorted((one, other) => isDown(one) - isDown(other));
  // A lost report costs another run one wait, so it must not hold this run up or fail it.
  const report = (endpoint: string, up: boolean) =>
    void services.tenant.noteEndpoint(endpoint, up).catch(() => {});

  for (const [tried, endpoint] of order.entries()) {
    const next = order[tried + 1];
    try {
      const isFirstReply = !record.usageByEndpoint.has(endpoint);
      await ask(endpointOf(record.settings, endpoint), { tried, length: order.length });
      if (isFirstReply && [...down, ...recovering].includes(endpoint)) report(endpoint, true);
      return;
    } catch (error) {
      if (!isBatonError(error, "endpoint_unavailable")) throw error;
      report(endpoint, false);
      if (next === undefined) throw error;
      const { code, message } = error;
      attempt.emit({
        event: { type: "model.fell_back", ...place, endpoint, next, error: { code, message } },
      });
    }
  }
}

function failedIn(record: RunView): string[] {
  return record.entries.flatMap((entry) =>
    entry.type === "model.fell_back" ? entry.event.endpoint : [],
  );
}
