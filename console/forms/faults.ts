import { BatonError } from "../../client/index.ts";
import { type Drafts, type EitherDraft, type Faults, type GroupDraft, own } from "./drafts.ts";
import type { Field } from "./fields.ts";

/** The key of a fault that lies in no one field. */
export const WHOLE = "";

/** The API writes `field: fault; field: fault.`, and a fault may have semicolons of its own. */
export function faultsOf(error: Error, fields: Field[], drafts: Drafts): Faults {
  const paths = new Set(fields.flatMap((one) => pathsOf(one, own(drafts, one.name), one.name)));
  if (error instanceof BatonError && paths.has("name") && /^There is already/.test(error.message)) {
    return new Map([["name", error.message]]);
  }
  const placeOf = (path: string): string =>
    paths.has(path) || path === WHOLE ? path : placeOf(path.replace(/[.[]?[^.[]*$/, ""));

  const faults: Faults = new Map();
  let last = WHOLE;
  for (const part of error.message.replace(/^The name in the path:/, "name:").split("; ")) {
    // A fault inside one of several forms is written `workers[0]: model: ...`.
    const [, first = "", second = "", rest = ""] =
      /^(\w\S*): (?:([\w[]\S*): )?(.*)$/s.exec(part) ?? [];
    const inner = first + (second.startsWith("[") ? second : `.${second}`);
    const isInner = second !== "" && placeOf(inner).length > first.length;
    const named = isInner ? inner : first;
    const place = placeOf(named);
    if (place === WHOLE) {
      faults.set(last, faults.has(last) ? `${faults.get(last)}; ${part}` : part);
      continue;
    }
    const fault = place !== named ? part : isInner ? rest : part.slice(first.length + 2);
    faults.set(place, [faults.get(place), fault].filter(Boolean).join("; "));
    last = place;
  }
  return new Map([...faults].map(([path, text]) => [path, path ? sentence(text) : text]));
}

/** Any other first word may be a name, whose case matters. */
const OPENING = /^(?:give|use|write|leave|take|change|this|there|the|an?|it) (?!is not defined)/;

function sentence(text: string): string {
  const start = OPENING.test(text) ? text.charAt(0).toUpperCase() : text.charAt(0);
  return start + text.slice(1).replace(/\.?$/, ".");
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
