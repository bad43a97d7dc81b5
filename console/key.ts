const STORED_KEY = "baton.key";

/** A key in the address is taken out of it, and out of the history, before anything else happens. */
export function keyFromAddress(): string | null {
  if (!location.hash.startsWith("#key=")) return null;
  const fields = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const session = fields.get("session");
  history.replaceState(null, "", session ? `/#/sessions/${session}` : "/");
  return fields.get("key");
}

export function storedKey(): string | null {
  return sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY);
}

export function storeKey(key: string, remember: boolean): void {
  sessionStorage.setItem(STORED_KEY, key);
  if (remember) localStorage.setItem(STORED_KEY, key);
}

export function forgetKey(): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(STORED_KEY);
}
