import { useCallback, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { Baton } from "../../../client/index.ts";
import { Account } from "./account.tsx";
import { Conversation } from "./conversation.tsx";
import { api, type Me, useLoaded } from "./data.ts";
import "./style.css";

async function signedIn(): Promise<Me | null> {
  const me = await api<{ user: string; token: string; url: string }>("POST", "token");
  return me && { ...me, baton: new Baton({ url: me.url, key: me.token }) };
}

function App() {
  // A token is short-lived, so the page keeps asking for the next.
  const [me, reload] = useLoaded(signedIn, 10 * 60_000);
  const [fault, setFault] = useState("");
  useEffect(
    () => addEventListener("unhandledrejection", ({ reason }) => setFault(reason.message)),
    [],
  );
  const Page = location.pathname === "/connect" ? Connect : Desk;
  return (
    <>
      {me && <Page key={me.user} me={me} />}
      {me === null && <SignIn done={reload} />}
      {fault && (
        <button type="button" className="fault" onClick={() => setFault("")}>
          {fault}
        </button>
      )}
    </>
  );
}

function SignIn({ done }: { done(): void }) {
  return (
    <main className="card">
      <h1>Support desk</h1>
      {["ada", "bob"].map((user) => (
        <button type="button" key={user} onClick={() => api("POST", `sign-in/${user}`).then(done)}>
          Sign in as {user}
        </button>
      ))}
    </main>
  );
}

/** Where a run that waits for the user's shop account sends them. */
function Connect({ me }: { me: Me }) {
  const [done, setDone] = useState(false);
  return (
    <main className="card">
      <h1>
        {done ? "Connected. You can close this tab." : `Let the desk see ${me.user}'s orders?`}
      </h1>
      <button
        type="button"
        hidden={done}
        onClick={() => api("POST", "connect").then(() => setDone(true))}
      >
        Allow
      </button>
    </main>
  );
}

function Desk({ me }: { me: Me }) {
  const [open, setOpen] = useState(location.hash.slice(1) || crypto.randomUUID());
  useEffect(() => history.replaceState(null, "", `#${open}`), [open]);

  const load = useCallback(async () => {
    const [sessions, notes] = await Promise.all([
      me.baton.listSessions(),
      me.baton.user(me.user).notes(),
    ]);
    const titled = sessions.data.map(async ({ name }) => {
      const runs = await me.baton
        .session(name)
        .listRuns({ limit: 1 })
        .catch(() => undefined);
      return { name, title: runs?.data[0]?.input || "Untitled" };
    });
    return { chats: await Promise.all(titled), notes };
  }, [me]);
  // A schedule may add a conversation at any time.
  const [own, reload] = useLoaded(load, 15_000);

  async function remove(name: string) {
    await me.baton.session(name).delete();
    if (name === open) setOpen(crypto.randomUUID());
    await reload();
  }

  return (
    <div className="desk">
      <nav aria-label="Conversations">
        <h1>Support desk</h1>
        <button type="button" className="primary" onClick={() => setOpen(crypto.randomUUID())}>
          New conversation
        </button>
        <ul>
          {own?.chats.map(({ name, title }) => (
            <li key={name} aria-current={name === open}>
              <button type="button" className="title" onClick={() => setOpen(name)}>
                {title}
              </button>
              <button type="button" aria-label={`Delete ${title}`} onClick={() => remove(name)}>
                ×
              </button>
            </li>
          ))}
        </ul>
      </nav>
      <Conversation key={open} me={me} id={open} changed={reload} />
      <Account me={me} notes={own?.notes ?? []} changed={reload} />
    </div>
  );
}

createRoot(document.getElementById("app") as HTMLElement).render(<App />);
