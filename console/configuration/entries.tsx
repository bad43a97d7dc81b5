import { useAccess } from "../access.ts";
import { Loaded } from "../parts/states.tsx";
import { entriesOf, entryLink, type Kind } from "./kind.ts";
import { Paged } from "./paged.tsx";
import { useVariants, type Variant } from "./schemas.ts";

export function useForms(kind: Kind) {
  return useVariants(`PUT /v1/${kind.name}/{name}`, kind.hints);
}

export function nounOf(kind: Kind, { key }: Variant): string | null {
  if (!kind.variants) return kind.noun;
  return key in kind.variants ? (kind.variants[key] ?? null) : `${key} ${kind.noun}`;
}

/** The entries of one kind, under links that make a new one. */
export function Entries({ kind }: { kind: Kind }) {
  const { baton } = useAccess();
  const variants = useForms(kind);
  return (
    <>
      <div class="toolbar">
        <p class="muted">{kind.lead}</p>
        <Loaded from={variants}>
          {(all) =>
            all
              .filter((variant) => nounOf(kind, variant))
              .map((variant) => (
                <a class="button" href={entryLink(kind.name, undefined, { new: variant.key })}>
                  New {nounOf(kind, variant)}
                </a>
              ))
          }
        </Loaded>
      </div>
      <Paged load={(page) => entriesOf(baton, kind).list(page)} inputs={[kind]}>
        {(entries) => (
          <ul class="card rows entries" aria-label={`The ${kind.name}`}>
            {entries.length === 0 && <li class="muted">There are no {kind.name} yet.</li>}
            {entries.map((entry) => (
              <li key={entry.name}>
                <a href={entryLink(kind.name, entry.name)}>
                  <b>{entry.name}</b>
                  {entry.shared && <span class="tag">Shared</span>}
                  {kind.alarm?.(entry) && <span class="tag warn">{kind.alarm(entry)?.tag}</span>}
                  {!!entry.warnings?.length && <span class="tag warn">Warning</span>}
                  <span class="note">{kind.facts(entry).filter(Boolean).join(" · ")}</span>
                </a>
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </>
  );
}
