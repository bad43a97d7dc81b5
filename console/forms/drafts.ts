// A draft is what a person has typed into a field so far. It is plain JSON, so that it can be kept.
import { typedNumber } from "../../client/text.ts";
import {
  canonical,
  isObject,
  type Json,
  type JsonObject,
  listOf,
  objectOf,
} from "../../src/api/exact-json.ts";
import { prettyJson, whole } from "../format.ts";
import type { Field } from "./fields.ts";

/** Stands in a value for a secret that the server has, and says what to show in its place. */
export const stored = (shown: string): JsonObject => ({ $stored: shown });

export interface SecretDraft {
  /** `withoutSecrets` drops this key wherever it is. */
  $typed?: string | null;
  /** What the server has: a placeholder, or else the text itself. */
  $stored?: string;
  saved?: string;
  removed?: boolean;
}
export type Drafts = Record<string, unknown>;
export type GroupDraft = { on: boolean; fields: Drafts };
export type EitherDraft = { form: number; drafts: unknown[] };
export type Row = { name: string; value: unknown; saved?: boolean };

/** By a field's path, as the API's errors write it: `workers[0].model`. */
export type Faults = Map<string, string>;

export const withoutSecrets = (key: string, value: unknown) =>
  key === "$typed" ? undefined : value;

/** A field may be named `constructor`. */
export const own = <Value>(from: Record<string, Value>, name: string): Value | undefined =>
  Object.hasOwn(from, name) ? from[name] : undefined;

export function draftsOf(fields: Field[], values: JsonObject): Drafts {
  return Object.fromEntries(
    fields.map((field) => [field.name, draftOf(field, own(values, field.name))]),
  );
}

export function draftOf(field: Field, value?: Json): unknown {
  const absent = value === undefined || value === null;
  switch (field.kind) {
    case "text":
    case "number":
      return absent || isObject(value) ? "" : String(value);
    case "secret":
      return typeof value === "string" ? { saved: value } : objectOf(value);
    case "json":
      return absent ? "" : prettyJson(value);
    case "boolean":
      return typeof value === "boolean" ? value : null;
    case "one":
      return value ?? (field.schema.const || null);
    case "many":
      return listOf(value);
    case "list":
      if (!absent) return listOf(value).map((item) => draftOf(field.item, item));
      return field.required ? [draftOf(field.item)] : null;
    case "map":
      return Object.entries(objectOf(value)).map(
        ([name, item]): Row => ({ name, value: draftOf(field.item, item), saved: true }),
      );
    case "group":
      return { on: field.required || !absent, fields: draftsOf(field.fields, objectOf(value)) };
    case "either": {
      const found = absent ? -1 : field.forms.findIndex((form) => fits(form, value));
      const drafts = field.forms.map((form, at) => draftOf(form, at === found ? value : undefined));
      return { form: field.required ? Math.max(0, found) : found, drafts };
    }
  }
}

function fits(form: Field, value: Json): boolean {
  if (form.kind === "list" || form.kind === "many") return Array.isArray(value);
  if (form.kind !== "group") return typeof value !== "object";
  return isObject(value) && form.fields.every(({ name, required }) => !required || name in value);
}

/** A field that was left empty is left out, so that its default stays the server's to choose. */
export function valuesOf(fields: Field[], drafts: Drafts, faults: Faults, at = ""): JsonObject {
  return Object.fromEntries(
    fields.flatMap((field) => {
      const value = checkedValue(field, own(drafts, field.name), faults, at + field.name);
      return value === undefined ? [] : [[field.name, value]];
    }),
  );
}

function checkedValue(field: Field, draft: unknown, faults: Faults, path: string) {
  const value = readValue(field, draft, faults, path);
  if (value === undefined && field.required && !faults.has(path)) {
    faults.set(path, field.kind === "one" ? "Choose one." : "Fill this in.");
  }
  return value;
}

function readValue(field: Field, draft: unknown, faults: Faults, path: string): Json | undefined {
  const refuse = (fault: string) => void faults.set(path, fault);
  switch (field.kind) {
    case "text": {
      const text = draft as string;
      const { maxLength, format } = field.schema;
      if (text === "") return undefined;
      // Not the input's own limit, which would cut a pasted text short in silence.
      if (typeof maxLength === "number" && [...text].length > maxLength) {
        return refuse(`Use at most ${whole(maxLength)} characters.`);
      }
      if (format !== "date-time") return text;
      return new Date(text).toJSON() ?? refuse("Give a date and a time.");
    }
    case "secret": {
      const { $typed, $stored, saved, removed } = draft as SecretDraft;
      if (removed) return undefined;
      return ($typed ?? saved) || ($stored === undefined ? undefined : stored($stored));
    }
    case "number": {
      const text = (draft as string).trim();
      if (text === "") return undefined;
      const number = typedNumber(text);
      return typeof number === "string" ? refuse("Give a number, such as 1500 or 0.25.") : number;
    }
    case "json":
      try {
        return (draft as string).trim() === "" ? undefined : JSON.parse(draft as string);
      } catch (error) {
        return refuse(`This is not JSON: ${(error as Error).message}`);
      }
    case "boolean":
    case "one":
      return (draft as Json) ?? undefined;
    case "many": {
      const chosen = new Set((draft as Json[]).map(canonical));
      const values = field.choices.map(({ value }) => value);
      const inOrder = values.filter((value) => chosen.has(canonical(value)));
      return inOrder.length > 0 || field.required ? inOrder : undefined;
    }
    case "list":
      return (draft as unknown[] | null)?.map((item, at) =>
        // A cell may have printed nothing.
        item === "" && field.item.as === "code"
          ? ""
          : (checkedValue(field.item, item, faults, `${path}[${at}]`) ?? null),
      );
    case "map": {
      const rows = new Map<string, Json>();
      for (const { name, value } of draft as Row[]) {
        const item = readValue(field.item, value, faults, path);
        if (name.trim() === "" && item === undefined) continue;
        if (name.trim() === "" || item === undefined) refuse("Give each a name and a value.");
        else if (rows.has(name.trim())) refuse(`${name} is here twice.`);
        else rows.set(name.trim(), item);
      }
      return rows.size > 0 ? Object.fromEntries(rows) : undefined;
    }
    case "group": {
      const { on, fields } = draft as GroupDraft;
      return on ? valuesOf(field.fields, fields, faults, `${path}.`) : undefined;
    }
    case "either": {
      const { form, drafts } = draft as EitherDraft;
      const chosen = field.forms[form];
      return chosen && checkedValue(chosen, drafts[form], faults, path);
    }
  }
}
