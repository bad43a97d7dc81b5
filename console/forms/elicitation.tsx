import { useState } from "preact/hooks";
import type { JsonObject } from "../../src/api/json.ts";
import { Controls } from "./controls.tsx";
import { type Drafts, draftOf, type Faults, valuesOf } from "./drafts.ts";
import { type Field, fieldsOf } from "./fields.ts";

/**
 * The form with which a tool server asks its questions. Its defaults are filled in and sent, since
 * the server need not apply them. `content` gives null while a field has a fault.
 */
export function useElicitation(schema: JsonObject | undefined) {
  const [edits, setEdits] = useState<Drafts>({});
  const [faults, setFaults] = useState<Faults>(new Map());
  const fields = fieldsOf(schema).map(
    (field): Field =>
      field.kind === "boolean" ? { ...field, as: "check", required: true } : field,
  );
  const initial = fields.map((field) => {
    const { default: value } = field.schema;
    return [field.name, draftOf(field, field.kind === "boolean" ? value === true : value)];
  });
  const drafts = { ...Object.fromEntries(initial), ...edits };
  const change = (name: string, draft: unknown) => setEdits((now) => ({ ...now, [name]: draft }));
  return {
    controls: <Controls {...{ fields, drafts, change, faults }} />,
    content(): JsonObject | null {
      const found: Faults = new Map();
      const values = valuesOf(fields, drafts, found);
      setFaults(found);
      return found.size > 0 ? null : values;
    },
  };
}
