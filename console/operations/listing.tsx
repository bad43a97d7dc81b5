import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Page } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { go, link, type Query, useRoute } from "../route.ts";

// The parts of a page whose filters and position are in the address, so that Back and a link work.

/** Its fields' names are the address's parameters. A choice applies at once, and text on Enter. */
export function Filters(props: {
  /** Turns what the fields hold into the parameters, where these differ. */
  toQuery?(fields: Record<string, string>): Query;
  children: ComponentChildren;
}) {
  const { path } = useRoute();
  function apply(form: HTMLFormElement) {
    const entries = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    const fields = Object.fromEntries(entries);
    if (form.reportValidity()) go(link(path, props.toQuery?.(fields) ?? fields));
  }
  return (
    <search>
      <form
        class="filters"
        onSubmit={(event) => {
          event.preventDefault();
          apply(event.currentTarget);
        }}
        onChange={(event) =>
          event.target instanceof HTMLSelectElement && apply(event.currentTarget)
        }
      >
        {props.children}
      </form>
    </search>
  );
}

interface FieldProps {
  name: string;
  label: string;
  /** By default, the parameter of that name. */
  value?: string;
}

/** A control takes its value when the address changes. A redraw leaves what is being typed alone. */
function useControl<Control extends HTMLInputElement | HTMLSelectElement>(props: FieldProps) {
  const { query } = useRoute();
  const value = props.value ?? query[props.name] ?? "";
  const ref = useRef<Control>(null);
  useLayoutEffect(() => {
    if (ref.current) ref.current.value = value;
  }, [value, JSON.stringify(query)]);
  return { value, control: { ref, name: props.name, id: useId() } };
}

export function TextFilter(
  props: FieldProps & {
    type?: "search" | "number" | "datetime-local";
    placeholder?: string;
    range?: { min: number; max?: number; step: number | "any" };
  },
) {
  const { control } = useControl<HTMLInputElement>(props);
  const { type = "text", placeholder, range } = props;
  return (
    <div class={`field ${type}-filter`}>
      <label for={control.id}>{props.label}</label>
      <input
        {...control}
        {...range}
        type={type as "text"}
        placeholder={placeholder}
        autocapitalize="off"
      />
    </div>
  );
}

/** `choices` are pairs of a value and its label. A value from the address is offered too. */
export function ChoiceFilter(props: FieldProps & { choices: (readonly [string, string])[] }) {
  const { value, control } = useControl<HTMLSelectElement>(props);
  const known = props.choices.some(([choice]) => choice === value);
  const choices = known ? props.choices : [...props.choices, [value, value]];
  return (
    <div class="field">
      <label for={control.id}>{props.label}</label>
      <select {...control}>
        {choices.map(([choice, label]) => (
          <option key={choice} value={choice}>
            {label}
          </option>
        ))}
      </select>
    </div>
  );
}

export function AgentFilter() {
  const { role, agents } = useAccess();
  if (role !== "configure") return <TextFilter name="agent" label="Agent" />;
  const choices = agents.map(({ name }) => [name, name] as const);
  return <ChoiceFilter name="agent" label="Agent" choices={[["", "Any"], ...choices]} />;
}

/** For a link that changes the list, and may itself be gone afterwards. */
export function focusPage(): void {
  const main = document.querySelector("main");
  main?.focus();
  main?.scrollTo(0, 0);
}

/** Back returns to the page before. */
export function Pager({ next }: { next: Page<unknown>["next"] }) {
  const { path, query } = useRoute();
  const to = (title: string, after: typeof next) => (
    <a class="button" href={link(path, { ...query, after })} onClick={focusPage}>
      {title}
    </a>
  );
  if (!query.after && next === null) return null;
  return (
    <div class="bar">
      {query.after && to("Newest", null)}
      {next !== null && to("Older", next)}
    </div>
  );
}
