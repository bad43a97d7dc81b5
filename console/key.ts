const KEY = "baton.key";
const VISIT = "baton.visit";
/** The id of the key that the browser is signed in with, which every tab can see. It is no secret. */
const SIGNED_IN = "baton.signed-in";

/** A key in the address is taken out of it, and out of the history, before anything else happens. */
export function keyFromAddress(): string | null {
  if (!location.hash.startsWith("#key=")) return null;
  const fields = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const session = fields.get("session");
  history.replaceState(null, "", session ? `/#/sessions/${session}` : "/");
  return fields.get("key");
}

/** The tab's own key counts only if no other tab has signed out, or in with another key, since. */
export function storedKey(): string | null {
  return (isCurrent() && sessionStorage.getItem(KEY)) || localStorage.getItem(KEY);
}

export function isCurrent(): boolean {
  const id = sessionStorage.getItem(SIGNED_IN);
  return id !== null && id === localStorage.getItem(SIGNED_IN);
}

/** Whether the console made this key for the operator, and so is to revoke it. */
export function isVisit(key: string): boolean {
  return sessionStorage.getItem(KEY) === key && sessionStorage.getItem(VISIT) !== null;
}

export interface Keeping {
  remember?: boolean;
  visit?: boolean;
}

/** Makes this the browser's one sign-in. A key that is null is not kept, even for the tab. */
export function storeKey(id: string, key: string | null, { remember, visit }: Keeping): void {
  if (sessionStorage.getItem(SIGNED_IN) !== id) sessionStorage.clear();
  if (localStorage.getItem(KEY) !== key) localStorage.removeItem(KEY);
  if (key) sessionStorage.setItem(KEY, key);
  if (key && remember) localStorage.setItem(KEY, key);
  if (visit) sessionStorage.setItem(VISIT, "true");
  for (const storage of [sessionStorage, localStorage]) storage.setItem(SIGNED_IN, id);
}

/** For a key that no longer works. Another tab may have the one that replaced it. */
export function forgetKey(key: string): void {
  if (sessionStorage.getItem(KEY) === key) sessionStorage.clear();
  if (localStorage.getItem(KEY) === key) localStorage.removeItem(KEY);
}

export function signOutEveryTab(): void {
  sessionStorage.clear();
  for (const name of [KEY, SIGNED_IN]) localStorage.removeItem(name);
}
