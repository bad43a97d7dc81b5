import { useEffect, useState } from "preact/hooks";
import { type Delay, delaysOf } from "./delays.ts";
import type { RunView } from "./views.ts";

/** A shorter silence is how models work. */
const NOTICED_MS = 3000;

function clock(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

function wordsFor({ since, retry, endpoint }: Delay, now: number): string | null {
  const silent = now - Date.parse(since) - (retry?.wait_ms ?? 0);
  if (retry && silent < 0) return `Attempt ${retry.request} starts in ${clock(-silent)}.`;
  if (!retry && silent < NOTICED_MS) return null;
  const model = endpoint ? `"${endpoint}"` : "the model";
  return `Waiting for ${model} for ${clock(silent)}${retry ? `, on attempt ${retry.request}` : ""}.`;
}

/** Why a run that is under way shows nothing new. */
export function DelayNotes({ run }: { run: RunView }) {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return delaysOf(run).map((delay) => {
    const { steps, retry } = delay;
    const words = wordsFor(delay, Date.now());
    return (
      words && (
        <p key={steps.join()} class={retry ? "delay retried" : "delay"}>
          <b>
            {steps.length > 0 && `Step ${steps.join(", its step ")}: `}
            {words}
          </b>{" "}
          {retry?.error.message}
        </p>
      )
    );
  });
}
