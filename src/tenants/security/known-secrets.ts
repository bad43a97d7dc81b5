import { fieldsOf } from "../../api/exact-json.ts";
import type { Json } from "../../api/json.ts";
import type { Database } from "../../storage/database.ts";
import type { Sealed } from "../admission/admission.ts";
import type { ConfigStore } from "../config/config-store.ts";
import { readState } from "../state.ts";
import type { Vault } from "./vault.ts";

/** A shorter value is more likely a word or a number in the run than a secret. */
const SHORTEST = 8;
export const SECRET_FIELD = /secret|token$|key$|password|credential/i;
export const PLAIN_HEADER = /^(?:accept|content-|user-agent$)|version$/i;
/** As hosted servers put one in a URL's path or query. */
const KEY_LIKE = /^(?=.*\d).{16}/;

/**
 * Every key, header and token that a tenant holds or shares, in the clear, to be hidden in text.
 * Of its users' credentials it has one user's, since a run is only ever given its own user's.
 */
export async function knownSecrets(
  parts: {
    database: Database;
    store: ConfigStore;
    vault: Vault;
  },
  user: string | null = null,
): Promise<string[]> {
  const { database, store, vault } = parts;
  const all = <Kind extends "endpoint" | "server" | "hook">(kind: Kind) =>
    store.names(kind).map((name) => store.get(kind, name).value);
  const grants = database.query<{ sealed: Sealed }>(
    "SELECT sealed FROM grants UNION ALL SELECT sealed FROM user_credentials WHERE user = ?",
    user,
  );
  const json = async (sealed: Sealed | undefined): Promise<Json> =>
    sealed ? JSON.parse(await vault.open(sealed)) : null;
  const opened = await Promise.all([
    ...all("endpoint").map(async ({ api_key, sealed_headers }) => ({
      key: api_key ? await vault.open(api_key) : null,
      headers: await json(sealed_headers),
    })),
    ...[...all("server"), ...all("hook")].map(({ secrets }) => json(secrets)),
    json(readState(database, "tracing")?.secrets),
    ...grants.map(({ sealed }) => json(sealed)),
  ]);
  const secrets = opened.flatMap((value) => secretsIn(value, false));
  return [...new Set(secrets)].filter((secret) => secret.length >= SHORTEST);
}

function secretsIn(value: Json, isSecret: boolean): string[] {
  if (typeof value !== "string") {
    return fieldsOf(value).flatMap(([name, part]) =>
      isSecret && PLAIN_HEADER.test(name)
        ? []
        : secretsIn(part, isSecret || name === "headers" || SECRET_FIELD.test(name)),
    );
  }
  // A header's credential may show without its scheme.
  if (isSecret) return [value, value.replace(/^\w+ /, "")];
  const url = URL.parse(value);
  if (!url) return [];
  const query = [...url.searchParams];
  return [
    ...[...url.pathname.split("/"), ...url.searchParams.values()].filter((part) =>
      KEY_LIKE.test(part),
    ),
    ...query.flatMap(([name, part]) => (SECRET_FIELD.test(name) ? part : [])),
  ];
}
