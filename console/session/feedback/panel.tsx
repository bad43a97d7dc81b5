import type { ComponentChildren } from "preact";
import { useOpening } from "../../parts/focus.ts";

export function Panel({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section ref={useOpening()} class="feedback-panel card" tabIndex={-1} aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}
