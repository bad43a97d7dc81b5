import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { changeBetween } from "../../src/api/changes.ts";
import type { JsonObject } from "../../src/api/json.ts";
import { hasKeyboard } from "../parts/focus.ts";
import { Problem } from "../parts/states.tsx";
import { submitted, useAction } from "../requests.ts";
import { Controls } from "./controls.tsx";
import { draftsOf, type Faults, valuesOf } from "./drafts.ts";
import { useEdits } from "./edits.ts";
import { faultsOf, WHOLE } from "./faults.ts";
import type { Field } from "./fields.ts";
import { References, useReferences } from "./references.ts";

export interface Submission {
  values: JsonObject;
  /** Only what differs from `saved`, as the body of a `PATCH`. */
  change: JsonObject;
}

export interface FormProps {
  /** What a half-filled form is kept under. */
  id: string;
  label: string;
  fields: Field[];
  /** The fields that are shown first. The rest are folded, unless they are required. */
  common?: string[];
  /** More fields, which stand by the button. */
  last?: Field[];
  saved?: JsonObject;
  /** Its first field gets the focus, where there is a keyboard. */
  focused?: boolean;
  /** The button's text, and what it says meanwhile. */
  action: [string, string];
  /** What was typed stays after it is submitted. */
  keeps?: boolean;
  submit(submission: Submission): Promise<unknown>;
  children?: ComponentChildren;
}

const NO_FAULTS: Faults = new Map();
const topOf = (path: string) => path.split(/[.[]/, 1)[0];

/** A form for the fields of a schema. A refusal is shown at the fields that it names. */
export function Form(props: FormProps) {
  const { common, last = [], saved = {}, action, keeps } = props;
  const fields = [...props.fields, ...last];
  const [edits, keep] = useEdits(props.id);
  const [faults, setFaults] = useState(NO_FAULTS);
  const [unfolded, setUnfolded] = useState(false);
  const { busy, run } = useAction();
  const references = useReferences(fields);
  const form = useRef<HTMLFormElement>(null);
  const refused = useRef(false);

  const initial = draftsOf(fields, saved);
  const drafts = { ...initial, ...edits };
  const isTouched = Object.keys(edits).length > 0;
  const rank = ({ name }: Field) => common?.indexOf(name) ?? 0;
  const first = [
    ...props.fields
      .filter((field) => rank(field) >= 0)
      .sort((one, other) => rank(one) - rank(other)),
    ...props.fields.filter((field) => rank(field) < 0 && field.required),
  ];
  const rest = props.fields.filter((field) => !first.includes(field));

  useLayoutEffect(() => {
    if (props.focused && hasKeyboard) form.current?.querySelector("input")?.focus();
  }, []);
  useLayoutEffect(() => {
    if (!refused.current) return;
    refused.current = false;
    form.current?.querySelector<HTMLElement>("[aria-invalid], [data-invalid]")?.focus();
  }, [faults]);

  function refuse(found: Faults) {
    refused.current = true;
    const tops = [...found.keys()].map(topOf);
    if (rest.some(({ name }) => tops.includes(name))) setUnfolded(true);
    setFaults(found);
  }

  function change(name: string, draft: unknown) {
    const isAsSaved = JSON.stringify(draft) === JSON.stringify(initial[name]);
    keep(({ [name]: _, ...others }) => (isAsSaved ? others : { ...others, [name]: draft }));
    if (faults.size > 0) setFaults(new Map([...faults].filter(([path]) => topOf(path) !== name)));
  }

  async function submit() {
    const found: Faults = new Map();
    const values = valuesOf(fields, drafts, found);
    if (found.size > 0) return refuse(found);
    setFaults(NO_FAULTS);
    try {
      const change = changeBetween(valuesOf(fields, initial, new Map()), values);
      await props.submit({ values, change });
      // What was typed while the request was under way has not been saved.
      if (!keeps) keep((now) => (now === edits ? {} : now));
    } catch (error) {
      refuse(faultsOf(error as Error, fields, drafts));
    }
  }

  function discard() {
    keep(() => ({}));
    setFaults(NO_FAULTS);
    form.current?.querySelector<HTMLElement>("[type=submit]")?.focus();
  }

  const controls = { drafts, change, faults };
  const marked = faults.size - Number(faults.has(WHOLE));
  const problem = faults.get(WHOLE) ?? (marked > 0 && "Check the fields that are marked.");
  return (
    <References.Provider value={references}>
      <form
        ref={form}
        class="form entry-form"
        aria-label={props.label}
        noValidate
        onSubmit={submitted(() => run(submit))}
      >
        <Problem error={references.error} retry={references.reload} />
        <Controls fields={first} {...controls} />
        {rest.length > 0 && (
          <details
            class="aside"
            open={unfolded}
            onToggle={(event) => setUnfolded(event.currentTarget.open)}
          >
            <summary>
              More settings <span class="note">{rest.map(({ title }) => title).join(", ")}</span>
            </summary>
            <div class="form">{unfolded && <Controls fields={rest} {...controls} />}</div>
          </details>
        )}
        <Controls fields={last} {...controls} />
        <div class={isTouched && !keeps ? "bar buttons pinned" : "bar buttons"}>
          <Problem error={problem ? { message: problem } : undefined} />
          <button type="submit" class="primary" aria-disabled={busy}>
            {action[Number(busy)]}
          </button>
          {isTouched && !keeps && (
            <button type="button" onClick={discard}>
              Discard changes
            </button>
          )}
          {!isTouched && props.children}
        </div>
      </form>
    </References.Provider>
  );
}
