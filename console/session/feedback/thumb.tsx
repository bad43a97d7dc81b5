import { useEffect, useState } from "preact/hooks";
import { Problem } from "../../parts/states.tsx";
import { submitted, useAction } from "../../requests.ts";
import type { RunProps } from "../views.ts";
import { Panel } from "./panel.tsx";

/** A run with no score gets it at once. One that has a score keeps it until the form is sent. */
export function Thumb({ run, session, score }: RunProps & { score: 0 | 1 }) {
  const { busy, error, run: act } = useAction();
  const [before] = useState(run.reward?.score ?? null);
  const [saved, setSaved] = useState<string | null>(null);
  const save = (reason?: string) =>
    act(async () => {
      await session.grade(run.id, { grade: { score, reason }, background: true });
      setSaved(`Sent a score of ${score}${reason ? ", with your reason" : ""}.`);
    });
  useEffect(() => {
    if (before === null) void save();
  }, []);
  const send = (form: FormData) => save(String(form.get("reason")).trim() || undefined);
  return (
    <Panel title={score === 1 ? "A good run" : "A bad run"}>
      <p class="muted" aria-live="polite">
        {saved ??
          (before !== null && `Save to replace its score of ${before.toFixed(2)} with ${score}.`)}
      </p>
      <form class="bar" onSubmit={submitted(send)}>
        <input name="reason" aria-label="Reason" placeholder="Why? (optional)" maxLength={2000} />
        <button type="submit" class="primary" aria-disabled={busy}>
          Save
        </button>
      </form>
      <Problem error={error} />
    </Panel>
  );
}
