import { useState } from "preact/hooks";
import type { Baton } from "../../client/index.ts";
import { useAccess } from "../access.ts";

const slot = (place: string) => `baton.draft.${place}`;

/** A browser cannot store a chosen file, so these last until a reload, or until the key changes. */
const attached = new WeakMap<Baton, Map<string, File[]>>();

/** What was typed and attached in one place, and is there again when its writer comes back. */
export function useDraft(place: string) {
  const { baton } = useAccess();
  const [, setChanges] = useState(0);
  const [draft] = useState(() => ({
    input: sessionStorage.getItem(slot(place)) ?? "",
    files: attached.get(baton)?.get(place) ?? [],
  }));

  // It is stored here and not in an effect, since a new chat's page is gone once it has sent.
  function change(fields: Partial<typeof draft>): void {
    Object.assign(draft, fields);
    attached.set(baton, (attached.get(baton) ?? new Map()).set(place, draft.files));
    sessionStorage.removeItem(slot(place));
    try {
      if (draft.input) sessionStorage.setItem(slot(place), draft.input);
    } catch {
      // The tab's storage is full. The text can still be sent.
    }
    setChanges((changes) => changes + 1);
  }
  return [draft, change] as const;
}
