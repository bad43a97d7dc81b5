import { useEffect, useState } from "preact/hooks";
import { type Access, AccessContext, openAccess } from "./access.ts";
import { forgetKey, keyFromAddress, storedKey, storeKey } from "./key.ts";
import { Operator } from "./pages/operator.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { Shell } from "./shell.tsx";

type State = { access?: Access; error?: Error; busy?: boolean };

export function App() {
  const [state, setState] = useState<State | null>(null);
  const [reached, setReached] = useState(true);

  async function signIn(key: string, remember = false) {
    setState((before) => before && { busy: true });
    try {
      const access = await openAccess(key, setReached);
      if (access.role !== "operator") storeKey(key, remember);
      setState({ access });
    } catch (error) {
      setState({ error: error as Error });
    }
  }

  function signOut() {
    forgetKey();
    setState({});
  }

  useEffect(() => {
    const key = keyFromAddress() ?? storedKey();
    if (key) void signIn(key);
    else setState({});
    // A link that is opened in this same tab changes only the hash.
    const follow = () => {
      const next = keyFromAddress();
      if (next) void signIn(next);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  if (!state) return null;
  const { access, error, busy } = state;
  if (!access) return <SignIn error={error} busy={busy} signIn={signIn} />;
  return (
    <AccessContext.Provider value={access}>
      {access.role === "operator" ? (
        <Operator signIn={signIn} signOut={signOut} />
      ) : (
        <Shell reached={reached} signOut={signOut} />
      )}
    </AccessContext.Provider>
  );
}
