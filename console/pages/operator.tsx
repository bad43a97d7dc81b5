import { useAccess } from "../access.ts";
import { Brand } from "../parts/icon.tsx";
import { Loaded, Problem } from "../parts/states.tsx";
import { submitted, useAction, useLoad } from "../requests.ts";

/** The admin key has no sessions of its own, so this leads on to a tenant's key. */
export function Operator(props: { signIn(key: string): Promise<void>; signOut(): void }) {
  const { baton } = useAccess();
  const tenants = useLoad(() => baton.tenants.list({ limit: 1000 }), []);
  const { busy, error, run } = useAction();
  const enter = (fields: FormData) =>
    run(async () => {
      const keys = baton.tenants.keys(String(fields.get("tenant")));
      await props.signIn((await keys.create({ description: "Made for the console" })).key);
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
          {({ data }) =>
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
                  <small>The new key is listed among the tenant's until it is revoked.</small>
                </label>
                <button type="submit" class="primary" disabled={busy}>
                  Make a key and sign in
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
