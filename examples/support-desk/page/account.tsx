import type { Note } from "../../../client/index.ts";
import { api, type Me, timezone, useLoaded } from "./data.ts";

const loadDigest = () => api<{ often: string; next?: string }>("GET", "digest");
const leave = () => location.assign("/");

export function Account({ me, notes, changed }: { me: Me; notes: Note[]; changed(): void }) {
  const [digest, reloadDigest] = useLoaded(loadDigest);
  const forget = (id: string) => me.baton.user(me.user).deleteNote(id).then(changed);
  const schedule = (often: string) => api("PUT", "digest", { often, timezone }).then(reloadDigest);
  const erase = () =>
    confirm("Delete all that is kept of you?") && api("DELETE", "account").then(leave);
  return (
    <aside aria-label="Account">
      <h2>Signed in as {me.user}</h2>
      <button type="button" onClick={() => api("POST", "sign-out").then(leave)}>
        Sign out
      </button>

      <h2>What the agent remembers</h2>
      {notes.length === 0 && <p>Nothing yet.</p>}
      <ul>
        {notes.map(({ id, text }) => (
          <li key={id}>
            <span>{text}</span>
            <button type="button" aria-label={`Forget ${text}`} onClick={() => forget(id)}>
              ×
            </button>
          </li>
        ))}
      </ul>

      <h2>A summary of my orders</h2>
      <select
        aria-label="How often"
        value={digest?.often ?? "never"}
        onChange={({ target }) => schedule(target.value)}
      >
        <option value="never">Never</option>
        <option value="weekly">Mondays at nine</option>
        <option value="every-minute">Every minute, to try it</option>
      </select>
      {digest?.next && <p>Next: {new Date(digest.next).toLocaleString()}</p>}

      <h2>My data</h2>
      <a href="/api/export">Export it all</a>
      <button type="button" onClick={erase}>
        Delete it all
      </button>
    </aside>
  );
}
