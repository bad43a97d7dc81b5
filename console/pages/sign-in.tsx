import type { Keeping } from "../key.ts";
import { useFocus } from "../parts/focus.ts";
import { Brand } from "../parts/icon.tsx";
import { Problem } from "../parts/states.tsx";
import { submitted } from "../requests.ts";

export function SignIn(props: {
  error?: Error;
  busy?: boolean;
  signIn(key: string, keeping: Keeping): void;
}) {
  const send = (fields: FormData) =>
    props.signIn(String(fields.get("key")), { remember: fields.has("remember") });
  return (
    <main class="door">
      <Brand />
      <form class="card form" onSubmit={submitted(send)}>
        <h1>Sign in</h1>
        <label class="field">
          <span>Tenant key</span>
          <input ref={useFocus()} name="key" type="password" autoComplete="off" required />
          <small>
            After <code>npm start</code> it is in <code>.baton/tenant.key</code>.
          </small>
        </label>
        <label class="check">
          <input type="checkbox" name="remember" />
          Stay signed in on this device
        </label>
        <Problem error={props.error} />
        <button type="submit" class="primary" disabled={props.busy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
