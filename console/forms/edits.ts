import { useState } from "preact/hooks";
import { useAccess } from "../access.ts";
import { type Drafts, withoutSecrets } from "./drafts.ts";

/** With their secrets, for as long as the page is loaded and one key is signed in. */
const inMemory = new WeakMap<object, Map<string, Drafts>>();

/**
 * The fields of a form that have been touched, which outlive leaving it. The rest follow what is
 * saved, so coming back to a form undoes no one else's change.
 */
export function useEdits(form: string): [Drafts, (change: (edits: Drafts) => Drafts) => void] {
  const { baton } = useAccess();
  const slot = `baton.form.${form}`;
  const kept = inMemory.get(baton) ?? new Map<string, Drafts>();
  inMemory.set(baton, kept);
  if (!kept.has(slot)) kept.set(slot, JSON.parse(sessionStorage.getItem(slot) ?? "{}"));
  const [, redraw] = useState<Drafts>();

  function keep(change: (edits: Drafts) => Drafts) {
    const edits = change(kept.get(slot) as Drafts);
    kept.set(slot, edits);
    redraw(edits);
    sessionStorage.removeItem(slot);
    if (Object.keys(edits).length === 0) return;
    try {
      sessionStorage.setItem(slot, JSON.stringify(edits, withoutSecrets));
    } catch {
      // The storage is full, so this form outlives only a change of page.
    }
  }
  return [kept.get(slot) as Drafts, keep];
}
