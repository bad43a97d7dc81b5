import { BatonError, type FieldError } from "../../client/index.ts";
import { type Drafts, type EitherDraft, type Faults, type GroupDraft, own } from "./drafts.ts";
import type { Field } from "./fields.ts";

/** The key of a fault that lies in no one field. */
export const WHOLE = "";

/** For a form that checks a field itself. */
export const refusal = (path: FieldError["path"], message: string): BatonError =>
  new BatonError("invalid_request", message, { fields: [{ path, message }] });

/** Each fault goes to its field's control, or else to the nearest control that holds that field. */
export function faultsOf(error: Error, fields: Field[], drafts: Drafts): Faults {
  const named = error instanceof BatonError ? error.fields : [];
  if (named.length === 0) return new Map([[WHOLE, error.message]]);
  const controls = new Set(fields.flatMap((one) => pathsOf(one, own(drafts, one.name), one.name)));
  const faults: Faults = new Map();
  for (const { path, message } of named) {
    const depth = 1 + path.findLastIndex((_, at) => controls.has(written(path.slice(0, at + 1))));
    const place = written(path.slice(0, depth));
    const text = depth < path.length ? `${written(path)}: ${message}` : sentence(message);
    faults.set(place, faults.has(place) ? `${faults.get(place)} ${text}` : text);
  }
  return faults;
}

/** As a control's path is: `workers[0].model`. */
const written = (path: FieldError["path"]): string =>
  path.map((key, at) => (typeof key === "number" ? `[${key}]` : at ? `.${key}` : key)).join("");

/** Any other first word may be a name, whose case matters. */
const OPENING = /^(?:give|use|write|leave|take|change|this|there|the|an?|it) (?!is not defined)/;

function sentence(text: string): string {
  return OPENING.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
}

/** The paths of the controls that a draft has now. */
function pathsOf(field: Field, draft: unknown, path: string): string[] {
  if (field.kind === "list") {
    const items = (draft as unknown[] | null) ?? [];
    return [path, ...items.flatMap((item, at) => pathsOf(field.item, item, `${path}[${at}]`))];
  }
  if (field.kind === "either") {
    const { form, drafts } = draft as EitherDraft;
    return field.forms[form] ? pathsOf(field.forms[form], drafts[form], path) : [path];
  }
  if (field.kind !== "group" || !(draft as GroupDraft).on) return [path];
  const { fields } = draft as GroupDraft;
  const inner = (one: Field) => pathsOf(one, own(fields, one.name), `${path}.${one.name}`);
  return [path, ...field.fields.flatMap(inner)];
}
