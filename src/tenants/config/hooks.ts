import type { HookConfig } from "../../api/hooks.ts";
import type { Database } from "../../storage/database.ts";
import type { Vault } from "../security/vault.ts";
import { maskUrl } from "../servers/server-secrets.ts";
import type { StoredHook } from "./config-entries.ts";

const DAY_MS = 86_400_000;
/** Stripe retries, and GitHub offers to deliver again, for three days. */
export const DELIVERY_DAYS = 7;

export async function sealHook(vault: Vault, name: string, hook: HookConfig): Promise<StoredHook> {
  const { secret, callback, slack, ...shown } = hook;
  return {
    name,
    ...shown,
    ...(callback && { callback: { url: maskUrl(callback.url) } }),
    ...(slack && { slack: { approvers: slack.approvers, api_url: slack.api_url } }),
    secrets: await vault.seal(JSON.stringify({ secret, callback, slack })),
  };
}

export async function openHook(
  vault: Vault,
  { secrets, callback: _masked, ...shown }: StoredHook,
): Promise<HookConfig & { name: string }> {
  return { ...shown, ...JSON.parse(await vault.open(secrets)) };
}

/**
 * The session that a delivery first went to. Only that one knows it for a repeat, and the hook's
 * template may name another by now. The day leads the key, so forgetting needs no index.
 */
export function pinSession(database: Database, key: string, session: string, now: number): string {
  const today = Math.floor(now / DAY_MS);
  const days = Array.from({ length: DELIVERY_DAYS + 1 }, (_, ago) => today - ago);
  const [pinned] = database.query<{ session: string }>(
    "SELECT session FROM deliveries WHERE day IN (SELECT value FROM json_each(?)) AND key = ?",
    JSON.stringify(days),
    key,
  );
  if (pinned) return pinned.session;
  database.query("INSERT INTO deliveries VALUES (?, ?, ?)", today, key, session);
  database.query(
    "DELETE FROM deliveries WHERE (day, key) IN (SELECT day, key FROM deliveries WHERE day < ? LIMIT 20)",
    today - DELIVERY_DAYS,
  );
  return session;
}
