import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { type Access, AccessContext, openAccess, useCurrent } from "./access.ts";
import {
  forgetKey,
  isCurrent,
  isVisit,
  type Keeping,
  keyFromAddress,
  signOutEveryTab,
  storedKey,
  storeKey,
} from "./key.ts";
import { Operator } from "./pages/operator.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { Shell } from "./shell.tsx";

type State = { access?: Access; key?: string; visit?: boolean; error?: Error; busy?: boolean };

/** How often a tab that is in view, and makes no other request, checks its key. */
const CHECK_MS = 20_000;
const KEY_ENDED = "You were signed out, because the key was revoked or rotated, or has expired.";
const ENDED_ELSEWHERE = "You were signed out by another tab, which signed out or took another key.";

export function App() {
  const [state, setState] = useState<State | null>(null);
  const [reached, setReached] = useState(true);

  async function signIn(key: string, keeping: Keeping = {}, stored = false) {
    setState((before) => before && { busy: true });
    const onKeyRefused = () => {
      forgetKey(key);
      setState((now) => (now?.key === key ? { error: new Error(KEY_ENDED) } : now));
    };
    try {
      const access = await openAccess(key, { onReach: setReached, onKeyRefused });
      if (stored && storedKey() !== key) throw new Error(ENDED_ELSEWHERE);
      storeKey(access.identity?.key.id ?? "operator", access.identity && key, keeping);
      setState({ access, key, visit: isVisit(key) });
    } catch (error) {
      setState({ error: error as Error });
    }
  }

  function signOut() {
    signOutEveryTab();
    setState({});
  }

  useEffect(() => {
    const key = keyFromAddress() ?? storedKey();
    if (key) void signIn(key, {}, key === storedKey());
    else setState({});
    // A link that is opened in this same tab changes only the hash.
    const follow = () => {
      const next = keyFromAddress();
      if (next) void signIn(next);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  useLayoutEffect(() => {
    if (!state?.access) return;
    const stopWatching = watch(state.access, () => {
      sessionStorage.clear();
      setState((now) => (now === state ? { error: new Error(ENDED_ELSEWHERE) } : now));
    });
    return () => {
      stopWatching();
      if (state.visit) endVisit(state.access as Access);
    };
  }, [state]);

  if (!state) return null;
  const { access, error, busy } = state;
  if (!access) return <SignIn error={error} busy={busy} signIn={signIn} />;
  return (
    <SignedIn key={state.key} access={access}>
      {access.role === "operator" ? (
        <Operator signIn={signIn} signOut={signOut} />
      ) : (
        <Shell reached={reached} signOut={signOut} />
      )}
    </SignedIn>
  );
}

function SignedIn({ access, children }: { access: Access; children: ComponentChildren }) {
  return <AccessContext.Provider value={useCurrent(access)}>{children}</AccessContext.Provider>;
}

/** Notices the end of a sign-in. A tab that was frozen hears of nothing, so it looks on waking. */
function watch({ baton, identity }: Access, endedElsewhere: () => void): () => void {
  const checkTabs = () => isCurrent() || endedElsewhere();
  const check = () => {
    checkTabs();
    // A refusal reaches `onKeyRefused`.
    if (identity && !document.hidden) baton.me().catch(() => {});
  };
  const stop = new AbortController();
  addEventListener("storage", checkTabs, stop);
  for (const type of ["focus", "visibilitychange"]) addEventListener(type, check, stop);
  const timer = setInterval(check, CHECK_MS);
  checkTabs();
  return () => {
    stop.abort();
    clearInterval(timer);
  };
}

/** If this fails, the key still expires. */
function endVisit({ baton, identity }: Access): void {
  if (identity) baton.keys.revoke(identity.key.id).catch(() => {});
}
