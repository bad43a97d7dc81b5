import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { canonical, type Json } from "../../src/api/exact-json.ts";
import {
  type Drafts,
  draftOf,
  type EitherDraft,
  type Faults,
  type GroupDraft,
  own,
  type Row,
} from "./drafts.ts";
import type { Field } from "./fields.ts";
import { Input } from "./inputs.tsx";
import { Items } from "./items.tsx";

interface Props<Kind extends Field["kind"] = Field["kind"], Draft = unknown> {
  field: Field & { kind: Kind };
  draft: Draft;
  change(draft: Draft): void;
  path: string;
  faults: Faults;
  /** A part of another field, whose title is only for screen readers. */
  bare?: boolean;
}

/** The controls of an object's fields. */
export function Controls(props: {
  fields: Field[];
  drafts: Drafts;
  change(name: string, draft: unknown): void;
  faults: Faults;
  path?: string;
}) {
  const { fields, drafts, change, faults, path = "" } = props;
  return (
    <>
      {fields.map((field) => (
        <Control
          key={field.name}
          field={field}
          draft={own(drafts, field.name)}
          change={(draft) => change(field.name, draft)}
          path={path + field.name}
          faults={faults}
        />
      ))}
    </>
  );
}

function Control(props: Props) {
  const { kind, as, schema } = props.field;
  const isCheck = kind === "boolean" && (as === "check" || schema.default !== undefined);
  const parts = { many: Many, list: List, map: Rows, group: Group, either: Either };
  const Shown = isCheck ? Check : (own<unknown>(parts, kind) ?? Single);
  // Each takes the draft that `draftOf` makes for its kind.
  const Any = Shown as typeof Single;
  return <Any {...props} />;
}

/** A field's fault, and its description, in which the schemas put names between backticks. */
function Notes({ id, field, path, faults, bare }: Props & { id: string }) {
  const description = bare ? undefined : field.description;
  return (
    <div id={id} class="notes">
      {faults.has(path) && <p class="fault">{faults.get(path)}</p>}
      {description && (
        <small>
          {description.split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code>{part}</code> : part))}
        </small>
      )}
    </div>
  );
}

function Single(props: Props) {
  const { field, path, faults, bare } = props;
  const id = useId();
  const marks = {
    id,
    "aria-label": bare ? field.title : undefined,
    "aria-describedby": `${id}-notes`,
    "aria-invalid": faults.has(path) || undefined,
  };
  return (
    <div class={`field ${field.kind}-field`}>
      {!bare && (
        <label for={id} class={field.required ? "required" : undefined}>
          {field.title}
        </label>
      )}
      <Input {...props} marks={marks} />
      <Notes {...props} id={`${id}-notes`} />
    </div>
  );
}

function Check(props: Props) {
  const { field, draft, change } = props;
  const id = useId();
  const isDefault = (checked: boolean) =>
    !field.required && checked === (field.schema.default === true);
  return (
    <div class="field">
      <label class="check">
        <input
          type="checkbox"
          aria-describedby={id}
          checked={(draft ?? field.schema.default) === true}
          onChange={({ currentTarget: { checked } }) => change(isDefault(checked) ? null : checked)}
        />
        {field.title}
      </label>
      <Notes {...props} id={id} />
    </div>
  );
}

/** The frame of a field that has several controls. It takes the focus for a fault of its own. */
function Parts(props: { of: Props; legend?: ComponentChildren; children: ComponentChildren }) {
  const { field, path, faults, bare } = props.of;
  const id = useId();
  return (
    <fieldset
      class={`parts ${field.kind}-field`}
      aria-label={bare ? field.title : undefined}
      aria-describedby={id}
      data-invalid={faults.has(path) || undefined}
      tabIndex={-1}
    >
      {!bare && <legend>{props.legend ?? field.title}</legend>}
      <Notes {...props.of} id={id} />
      {props.children}
    </fieldset>
  );
}

function Many(props: Props<"many", Json[]>) {
  const { field, draft, change } = props;
  return (
    <Parts of={props}>
      {field.choices.map(({ value, title }) => {
        const others = draft.filter((chosen) => canonical(chosen) !== canonical(value));
        return (
          <label class="check">
            <input
              type="checkbox"
              checked={others.length < draft.length}
              onChange={(event) =>
                change(event.currentTarget.checked ? [...others, value] : others)
              }
            />
            {title}
          </label>
        );
      })}
    </Parts>
  );
}

const nounOf = ({ item }: { item: Field }) => (item.title === "[]" ? "Item" : item.title);

/** No list at all and an empty list may differ, as all servers differ from none. */
function List(props: Props<"list", unknown[] | null>) {
  const { field, draft, change, path, faults } = props;
  const noun = nounOf(field);
  const mayBeUnset = !field.required && field.schema.default === undefined && field.placeholder;
  const extra = mayBeUnset && (
    <>
      {draft?.length === 0 && <span class="muted">None.</span>}
      {draft === null ? (
        <span class="muted">{field.placeholder}</span>
      ) : (
        <button type="button" class="quiet" onClick={() => change(null)}>
          Use the default
        </button>
      )}
    </>
  );
  return (
    <Parts of={props}>
      <Items
        noun={noun.toLowerCase()}
        of={draft ?? []}
        change={change}
        blank={draftOf(field.item)}
        most={field.schema.maxItems}
        extra={extra}
      >
        {(item, change, at) => (
          <Control
            field={{ ...field.item, title: `${noun} ${at + 1}` }}
            {...{ draft: item, change, faults, path: `${path}[${at}]` }}
            bare
          />
        )}
      </Items>
    </Parts>
  );
}

function Rows(props: Props<"map", Row[]>) {
  const { field, draft, change } = props;
  const noun = nounOf(field);
  const blank = { name: "", value: draftOf(field.item) };
  return (
    <Parts of={props}>
      <Items<Row> noun={noun.toLowerCase()} of={draft} change={change} blank={blank}>
        {(row, change, at) => (
          <div class="pair">
            <input
              aria-label={`Name of ${noun.toLowerCase()} ${at + 1}`}
              placeholder="Name"
              autoCapitalize="off"
              spellcheck={false}
              readOnly={row.saved}
              value={row.name}
              onInput={(event) => change({ ...row, name: event.currentTarget.value })}
            />
            <Input
              field={{ ...field.item, placeholder: "Value" }}
              draft={row.value}
              change={(value) => change({ ...row, value })}
              marks={{ "aria-label": `Value of ${noun.toLowerCase()} ${at + 1}` }}
            />
          </div>
        )}
      </Items>
    </Parts>
  );
}

function Group(props: Props<"group", GroupDraft>) {
  const { field, draft, change, path, faults } = props;
  const toggle = (
    <label class="check">
      <input
        type="checkbox"
        checked={draft.on}
        onChange={(event) => change({ ...draft, on: event.currentTarget.checked })}
      />
      {field.title}
    </label>
  );
  const controls = (
    <div class="inner">
      <Controls
        fields={field.fields}
        drafts={draft.fields}
        change={(name, one) => change({ ...draft, fields: { ...draft.fields, [name]: one } })}
        faults={faults}
        path={`${path}.`}
      />
    </div>
  );
  const hasFault = [...faults.keys()].some((place) => place.startsWith(`${path}.`));
  const fold = useRef<HTMLDetailsElement>(null);
  useLayoutEffect(() => {
    if (hasFault && fold.current) fold.current.open = true;
  }, [faults]);
  return (
    <Parts of={props} legend={field.required ? undefined : toggle}>
      {draft.on && !field.folded && controls}
      {draft.on && field.folded && (
        <details ref={fold} class="aside">
          <summary>{field.folded}</summary>
          {controls}
        </details>
      )}
    </Parts>
  );
}

function Either(props: Props<"either", EitherDraft>) {
  const { field, draft, change, path, faults } = props;
  const form = field.forms[draft.form];
  return (
    // The chosen form shows the fault.
    <Parts of={form ? { ...props, faults: new Map() } : props}>
      <select
        aria-label={`Kind of ${field.title.toLowerCase()}`}
        value={draft.form}
        onChange={(event) => change({ ...draft, form: Number(event.currentTarget.value) })}
      >
        {!field.required && <option value={-1}>{field.placeholder ?? "Default"}</option>}
        {field.forms.map(({ title }, at) => (
          <option value={at}>{title}</option>
        ))}
      </select>
      {form && form.schema.const === undefined && (
        <Control
          key={draft.form}
          field={form}
          draft={draft.drafts[draft.form]}
          change={(one) => change({ ...draft, drafts: draft.drafts.with(draft.form, one) })}
          {...{ path, faults }}
          bare
        />
      )}
    </Parts>
  );
}
