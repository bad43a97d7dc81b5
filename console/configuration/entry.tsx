import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { BatonError, type JsonObject } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { prettyJson } from "../format.ts";
import { fieldsOf } from "../forms/fields.ts";
import { Form, type Submission } from "../forms/form.tsx";
import { Loaded, Problem } from "../parts/states.tsx";
import { useFreshLoad } from "../requests.ts";
import { go } from "../route.ts";
import { Block } from "../text/code.tsx";
import { Confirm } from "./confirm.tsx";
import { nounOf, useForms } from "./entries.tsx";
import { type Entry, entriesOf, entryLink, type Kind } from "./kind.ts";

const NAME = fieldsOf({
  properties: { name: { title: "Name", description: "It cannot be changed later." } },
  required: ["name"],
});

function Frame(props: {
  kind: Kind;
  title: string;
  beside?: ComponentChildren;
  children: ComponentChildren;
}) {
  const { name } = props.kind;
  return (
    <div class="page entry-page">
      <header>
        <a class="back" href={entryLink(name)}>
          All {name}
        </a>
        <div class="heading">
          <h1>{props.title}</h1>
          {props.beside}
        </div>
      </header>
      {props.children}
    </div>
  );
}

export function NewEntry({ kind, variant: key }: { kind: Kind; variant: string }) {
  const { baton } = useAccess();
  const variants = useForms(kind);
  const variant = variants.value?.find((one) => one.key === key) ?? variants.value?.[0];
  return (
    <Frame kind={kind} title={`New ${(variant && nounOf(kind, variant)) ?? kind.noun}`}>
      <Loaded from={{ ...variants, value: variant }}>
        {({ key, fields, constants }) => (
          <section class="card panel alone">
            <Form
              key={key}
              id={`new/${kind.name}/${key}`}
              label="Settings"
              fields={[...NAME, ...fields]}
              common={["name", ...kind.common]}
              action={["Create", "Creating…"]}
              focused
              submit={async ({ values: { name, ...values } }) => {
                const config = { ...constants, ...values };
                const made = await entriesOf(baton, kind).create(String(name).trim(), config);
                go(entryLink(kind.name, made.name), { replace: true });
              }}
            />
          </section>
        )}
      </Loaded>
    </Frame>
  );
}

export function EntryPage({ kind, name }: { kind: Kind; name: string }) {
  const { baton } = useAccess();
  const entries = entriesOf(baton, kind);
  const loading = useFreshLoad(() => entries.get(name), []);
  const { value: entry, error, reload } = loading;
  const remove = () => entries.delete(name).then(() => go(entryLink(kind.name), { replace: true }));
  const beside = entry?.shared ? (
    <span class="tag">Shared</span>
  ) : (
    entry && (
      <Confirm verb="Delete" object={`the ${kind.noun} ${name}`} act={remove}>
        This cannot be undone.
      </Confirm>
    )
  );
  const isGone = error instanceof BatonError && error.code === "not_found";
  return (
    <Frame kind={kind} title={name} beside={beside}>
      {isGone ? (
        <Problem error={{ message: `There is no ${kind.noun} of this name.` }} />
      ) : (
        <Loaded from={loading}>
          {(entry) => (
            <>
              {kind.alarm?.(entry) && <p class="notice">{kind.alarm(entry)?.text}</p>}
              {entry.warnings?.map((warning) => (
                <p class="notice">{warning}</p>
              ))}
              <div class="panels">
                <section class="card panel" aria-label="Settings">
                  <h2>Settings</h2>
                  {entry.shared ? (
                    <>
                      <p class="muted">The operator shares this, so it cannot be changed here.</p>
                      <Block text={prettyJson(entry)} python lines={60} />
                    </>
                  ) : (
                    <Editor kind={kind} entry={entry} saved={loading.set} />
                  )}
                </section>
                <section class="card panel" aria-label="Try it">
                  <h2>
                    Try it <span class="muted">as it is saved</span>
                  </h2>
                  <kind.TryIt entry={entry} reload={reload} />
                </section>
              </div>
              {kind.More && !entry.shared && <kind.More entry={entry} reload={reload} />}
            </>
          )}
        </Loaded>
      )}
    </Frame>
  );
}

function Editor({ kind, entry, saved }: { kind: Kind; entry: Entry; saved(entry: Entry): void }) {
  const { baton } = useAccess();
  const { otherwise } = kind;
  const variants = useForms(kind);
  const [outcome, setOutcome] = useState("");
  const variant = variants.value?.find(({ key }) => key === (kind.variantOf?.(entry) ?? key));

  async function submit({ change }: Submission) {
    setOutcome("");
    if (Object.keys(change).length === 0) return setOutcome("Nothing has changed.");
    const result =
      otherwise && otherwise.field.name in change
        ? await otherwise.save(baton, entry, change)
        : { entry: await entriesOf(baton, kind).change(entry.name, change), said: "Saved." };
    saved(result.entry);
    setOutcome(result.said);
  }

  return (
    <Loaded from={{ ...variants, value: variant }}>
      {({ key, fields }) => (
        <Form
          id={`saved/${kind.name}/${key}/${entry.name}`}
          label="Settings"
          fields={fields}
          common={kind.common}
          last={otherwise && [otherwise.field]}
          saved={(kind.bodyOf?.(entry) ?? entry) as JsonObject}
          action={["Save", "Saving…"]}
          submit={submit}
        >
          <span class="muted" role="status">
            {outcome}
          </span>
        </Form>
      )}
    </Loaded>
  );
}
