import { type Field, inputName } from "./form-fields.ts";

const INPUT_TYPES = new Map<unknown, "email" | "url" | "date" | "datetime-local">([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
  ["date-time", "datetime-local"],
]);

const numberOf = (value: unknown) => (typeof value === "number" ? value : undefined);

export function FormField({ field, position }: { field: Field; position: number }) {
  const { kind, title, description, initial, choices } = field;
  const name = inputName(position);
  const hint = description && <small>{description}</small>;
  if (kind === "boolean") {
    return (
      <label class="check">
        <input type="checkbox" name={name} defaultChecked={initial === true} />
        {title} {hint}
      </label>
    );
  }
  if (kind === "many") {
    return (
      <fieldset>
        <legend>{title}</legend>
        {choices.map(({ value, title }, at) => (
          <label class="check">
            <input
              type="checkbox"
              name={name}
              value={at}
              defaultChecked={Array.isArray(initial) && initial.includes(value)}
            />
            {title}
          </label>
        ))}
        {hint}
      </fieldset>
    );
  }
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: Control is one
    <label class="field">
      <span>{title}</span>
      <Control field={field} name={name} />
      {hint}
    </label>
  );
}

function Control({ field, name }: { field: Field; name: string }) {
  const { kind, required, initial, choices, schema } = field;
  if (kind === "one") {
    return (
      <select name={name} required={required}>
        <option value="">Choose…</option>
        {choices.map(({ value, title }, at) => (
          <option value={at} selected={value === initial}>
            {title}
          </option>
        ))}
      </select>
    );
  }
  const defaultValue = typeof initial === "object" ? undefined : initial?.toString();
  const common = { name, required, defaultValue };
  if (kind === "text") {
    const lengths = {
      minLength: numberOf(schema.minLength),
      maxLength: numberOf(schema.maxLength),
    };
    const type = (INPUT_TYPES.get(schema.format) ?? "text") as "text";
    return <input {...common} {...lengths} type={type} />;
  }
  const range = { min: numberOf(schema.minimum), max: numberOf(schema.maximum) };
  return <input {...common} {...range} type="number" step={kind === "integer" ? 1 : "any"} />;
}
