import { useState } from "preact/hooks";
import { useAccess } from "../../access.ts";
import { Icon } from "../../parts/icon.tsx";
import type { RunProps } from "../views.ts";
import { SaveExample } from "./example.tsx";
import { SaveTask } from "./task.tsx";
import { Thumb } from "./thumb.tsx";

type Panel = "up" | "down" | "example" | "task";

/** What a person can do with a run that has ended, so that its agent gets better. */
export function Feedback({ run, session }: RunProps) {
  const { role } = useAccess();
  const [open, setOpen] = useState<Panel | null>(null);
  const opens = (panel: Panel) => ({
    class: "quiet",
    "aria-expanded": open === panel,
    onClick: () => setOpen(open === panel ? null : panel),
  });
  const completed = run.status === "completed";
  const hasOwnSteps = !run.items.some(({ type }) => type === "round");
  return (
    <>
      <div class="feedback">
        {(["up", "down"] as const).map((way) => (
          <button
            key={way}
            type="button"
            aria-label={`Thumb ${way}`}
            title={`Thumb ${way}`}
            {...opens(way)}
          >
            <Icon name={way === "up" ? "thumbUp" : "thumbDown"} />
          </button>
        ))}
        {completed && hasOwnSteps && role === "configure" && (
          <button type="button" {...opens("example")}>
            Save as example
          </button>
        )}
        {completed && (
          <button type="button" {...opens("task")}>
            Save as task
          </button>
        )}
      </div>
      {(open === "up" || open === "down") && (
        <Thumb key={open} run={run} session={session} score={open === "up" ? 1 : 0} />
      )}
      {open === "example" && <SaveExample run={run} session={session} />}
      {open === "task" && <SaveTask run={run} session={session} />}
    </>
  );
}
