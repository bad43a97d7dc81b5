import { useContext } from "preact/hooks";
import { canonical, type Json } from "../../src/api/exact-json.ts";
import type { SecretDraft } from "./drafts.ts";
import type { Field } from "./fields.ts";
import { References } from "./references.ts";

export interface InputProps<Draft = unknown> {
  field: Field;
  draft: Draft;
  change(draft: Draft): void;
  /** What ties the element to its label, its description and its fault. */
  marks: {
    id?: string;
    "aria-label"?: string;
    "aria-describedby"?: string;
    "aria-invalid"?: boolean;
  };
}

const INPUT_TYPES = new Map<unknown, string>([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
  ["date-time", "datetime-local"],
]);
const EXACT = { autoComplete: "off", autoCapitalize: "off", spellcheck: false } as const;

const numberOf = (value: unknown) => (typeof value === "number" ? value : undefined);

function defaultOf({ schema: { default: value } }: Field): string | undefined {
  if (typeof value === "boolean") return `Default: ${value ? "yes" : "no"}`;
  return value === undefined || value === "" || typeof value === "object"
    ? undefined
    : `Default: ${value}`;
}

/** The one element that edits a field with no parts. */
export function Input(props: InputProps) {
  const { kind } = props.field;
  if (kind === "secret") return <Secret {...(props as InputProps<SecretDraft>)} />;
  if (kind === "one" || kind === "boolean") return <Choice {...(props as InputProps<Json>)} />;
  return <Typed {...(props as InputProps<string>)} />;
}

function Typed({ field, draft, change, marks }: InputProps<string>) {
  const { kind, as, schema, required, placeholder = defaultOf(field) } = field;
  const common = {
    ...marks,
    ...(as !== "prose" && EXACT),
    required,
    placeholder,
    value: draft,
    onInput: (event: Event) => change((event.currentTarget as HTMLInputElement).value),
  };
  if (as === "prose") return <textarea {...common} rows={3} />;
  if (as === "code" || kind === "json") return <textarea {...common} class="code" rows={3} />;
  if (kind === "number") {
    const range = { min: numberOf(schema.minimum), max: numberOf(schema.maximum) };
    const step = schema.type === "integer" ? 1 : "any";
    // What a number input cannot read it reports as empty, which would mean the default.
    const onInput = ({ currentTarget }: Event) => {
      const { value, validity } = currentTarget as HTMLInputElement;
      change(validity.badInput ? "?" : value);
    };
    const value = draft === "?" ? undefined : draft;
    return (
      <input {...common} {...range} value={value} type="number" step={step} onInput={onInput} />
    );
  }
  const lengths = { minLength: numberOf(schema.minLength) };
  const type = (INPUT_TYPES.get(schema.format) ?? "text") as "text";
  return <input {...common} {...lengths} type={type} />;
}

function Secret({ field, draft, change, marks }: InputProps<SecretDraft>) {
  const { $typed, $stored, saved, removed } = draft;
  const common = {
    ...marks,
    ...EXACT,
    required: field.required && $stored === undefined,
    placeholder: removed ? "Removed when you save" : ($stored ?? field.placeholder),
    value: $typed ?? saved ?? "",
    onInput: ({ currentTarget }: Event) =>
      change({ ...draft, $typed: (currentTarget as HTMLInputElement).value, removed: false }),
  };
  const isDocument = field.schema.anyOf !== undefined;
  return (
    <div class="bar">
      {isDocument && <textarea {...common} class="code" rows={2} />}
      {!isDocument && field.as === "private" && <input {...common} />}
      {field.as === "secret" && <input {...common} type="password" autoComplete="new-password" />}
      {$stored !== undefined && !field.required && (
        <button
          type="button"
          aria-label={`${removed ? "Keep" : "Remove"} the stored value`}
          onClick={() => change({ $stored, removed: !removed })}
        >
          {removed ? "Keep" : "Remove"}
        </button>
      )}
    </div>
  );
}

const YES_OR_NO = [
  { value: true, title: "Yes" },
  { value: false, title: "No" },
];

function Choice({ field, draft, change, marks }: InputProps<Json>) {
  const references = useContext(References);
  const names = field.of && references?.value?.[field.of];
  const listed = field.kind === "one" ? field.choices : YES_OR_NO;
  const choices = [...listed, ...(names ?? []).map((name) => ({ value: name, title: name }))];
  const isChosen = ({ value }: { value: Json }) => canonical(value) === canonical(draft);
  if (draft !== null && !choices.some(isChosen)) {
    choices.push({ value: draft, title: names ? `${draft} (deleted)` : String(draft) });
  }
  // Keyed by value, so that a list which is loaded again while it is open moves no choice.
  const choose = (key: string) =>
    change(choices.find(({ value }) => canonical(value) === key)?.value ?? null);
  const none = names?.length === 0 ? `There are no ${field.of} yet` : "Choose…";
  return (
    <select
      {...marks}
      required={field.required}
      value={draft === null ? "" : canonical(draft)}
      onFocus={field.of && references?.reload}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      <option value="">
        {field.required ? none : (defaultOf(field) ?? field.placeholder ?? "Default")}
      </option>
      {choices.map(({ value, title }) => (
        <option key={canonical(value)} value={canonical(value)}>
          {title}
        </option>
      ))}
    </select>
  );
}
