import { useState } from "preact/hooks";
import type { Example } from "../../../client/index.ts";
import { useAccess } from "../../access.ts";
import { count } from "../../format.ts";
import { Problem } from "../../parts/states.tsx";
import { submitted, useAction } from "../../requests.ts";
import type { RunProps } from "../views.ts";
import { Panel } from "./panel.tsx";

export function SaveExample({ run, session }: RunProps) {
  const { baton } = useAccess();
  const { busy, error, run: act } = useAction();
  const [saved, setSaved] = useState<Example | null>(null);

  async function save(name: string) {
    setSaved(null);
    setSaved(await baton.examples.create(name, { session: session.name, run: run.id }));
  }

  return (
    <Panel title="Save as example">
      <p class="muted">
        When {run.agent} gets a task like this one, its model is shown how this run solved it.
      </p>
      <form
        class="bar"
        onSubmit={submitted((form) => act(() => save(String(form.get("name")).trim())))}
      >
        <input
          name="name"
          aria-label="Example's name"
          placeholder="A name, such as late-refund"
          required
        />
        <button type="submit" class="primary" aria-disabled={busy}>
          Save
        </button>
      </form>
      <p aria-live="polite">
        {saved && `Saved "${saved.name}", with ${count(saved.cells.length, "cell")}.`}
        {saved?.user && ` Only runs for the user ${saved.user} are shown it.`}
      </p>
      <Problem error={error} />
    </Panel>
  );
}
