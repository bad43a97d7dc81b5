import { createContext } from "preact";
import { everyOne, useAccess } from "../access.ts";
import { type Loading, useFreshLoad } from "../requests.ts";
import type { Field, Reference } from "./fields.ts";

type Names = Partial<Record<Reference, string[]>>;

/** The names that a form's pickers offer. A picker loads them again as it gets the focus. */
export const References = createContext<Loading<Names> | null>(null);

function referencesOf(field: Field): Reference[] {
  if ("item" in field) return referencesOf(field.item);
  if ("fields" in field) return field.fields.flatMap(referencesOf);
  if ("forms" in field) return field.forms.flatMap(referencesOf);
  return field.of ? [field.of] : [];
}

export function useReferences(fields: Field[]): Loading<Names> {
  const { baton } = useAccess();
  const kinds = [...new Set(fields.flatMap(referencesOf))];
  const namesOf = async (kind: Reference) => {
    const entries = await everyOne<{ name: string }>(baton[kind]);
    return [kind, entries.map(({ name }) => name)];
  };
  return useFreshLoad(
    async () => Object.fromEntries(await Promise.all(kinds.map(namesOf))),
    [kinds.join()],
  );
}
