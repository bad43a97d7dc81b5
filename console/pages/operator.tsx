import { everyOne, useAccess } from "../access.ts";
import type { Keeping } from "../key.ts";
import { Brand } from "../parts/icon.tsx";
import { Loaded, Problem } from "../parts/states.tsx";
import { submitted, useAction, useLoad } from "../requests.ts";

const VISIT = { description: "The operator's visit to the console", expires_in_seconds: 3600 };

/** The admin key has no sessions of its own, so this leads on to a tenant's key. */
export function Operator(props: {
  signIn(key: string, keeping: Keeping): Promise<void>;
  signOut(): void;
}) {
  const { baton } = useAccess();
  const tenants = useLoad(() => everyOne(baton.tenants), []);
  const { busy, error, run } = useAction();
  const enter = (fields: FormData) =>
    run(async () => {
      const keys = baton.tenants.keys(String(fields.get("tenant")));
      await props.signIn((await keys.create(VISIT)).key, { visit: true });
    });
  return (
    <main class="door">
      <Brand />
      <form class="card form" onSubmit={submitted(enter)}>
        <h1>This is the admin key</h1>
        <p class="muted">
          It manages tenants. Agents and sessions belong to a tenant, so the console needs a
          tenant's key.
        </p>
        <Loaded from={tenants}>
          {(data) =>
            data.length === 0 ? (
              <p>
                There is no tenant yet. <code>POST /v1/tenants</code> with{" "}
                <code>{'{"id": "acme"}'}</code> makes one, and returns its key.
              </p>
            ) : (
              <>
                <label class="field">
                  <span>Tenant</span>
                  <select name="tenant">
                    {data.map(({ id }) => (
                      <option key={id}>{id}</option>
                    ))}
                  </select>
                  <small>
                    You get a key with full rights, which ends when you sign out or after an hour.
                  </small>
                </label>
                <button type="submit" class="primary" disabled={busy}>
                  Visit this tenant
                </button>
              </>
            )
          }
        </Loaded>
        <Problem error={error} />
        <button type="button" onClick={props.signOut}>
          Use another key
        </button>
      </form>
    </main>
  );
}
