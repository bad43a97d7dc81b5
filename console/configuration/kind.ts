import type { ComponentType } from "preact";
import type { Baton, JsonObject, Page, PageQuery } from "../../client/index.ts";
import { stored } from "../forms/drafts.ts";
import type { Field, Hints } from "../forms/fields.ts";
import { link, type Query } from "../route.ts";

export interface Entry {
  name: string;
  shared?: boolean;
  warnings?: string[];
}

export interface PanelProps<Shown> {
  entry: Shown;
  reload(): void;
}

/** All that is particular to one kind of entry. Its fields come from its schema. */
export interface Kind<Shown extends Entry = Entry> {
  /** As in the API's paths. */
  name: "agents" | "endpoints" | "servers" | "skills" | "examples" | "hooks" | "schedules";
  noun: string;
  lead: string;
  /** The fields that most entries need, in order. */
  common: string[];
  hints: Hints;
  /** By a variant's key, where there are several. Null is for one that has no form. */
  variants?: Record<string, string | null>;
  variantOf?(entry: Shown): string;
  /** The entry as a body, where a reply is not one: with `stored` for each secret. */
  bodyOf?(entry: Shown): object;
  /** What a list says of it. */
  facts(entry: Shown): (string | false | null | undefined)[];
  /** What is wrong with it just now: a word for a list, and a sentence for its page. */
  alarm?(entry: Shown): { tag: string; text: string } | undefined;
  /** Another way to save a change, which is taken when its field is filled in. */
  otherwise?: {
    field: Field;
    save(baton: Baton, entry: Shown, change: JsonObject): Promise<{ entry: Shown; said: string }>;
  };
  /** The panel in which a saved entry is tried. */
  TryIt: ComponentType<PanelProps<Shown>>;
  /** Shown below the rest, for an entry of the tenant's own. */
  More?: ComponentType<PanelProps<Shown>>;
}

/** Only the server can say that a form's values fit their schema, so they have no narrower type. */
interface Entries {
  list(query: PageQuery): Promise<Page<Entry>>;
  get(name: string): Promise<Entry>;
  create(name: string, config: JsonObject): Promise<Entry>;
  change(name: string, change: JsonObject): Promise<Entry>;
  delete(name: string): Promise<void>;
}

export const entriesOf = (baton: Baton, kind: Kind) => baton[kind.name] as unknown as Entries;

export const entryLink = (kind: string, name?: string, query?: Query): string =>
  link(["configuration", kind, ...(name === undefined ? [] : [name])], query);

export const STORED = stored("Stored. Type to replace it.");

export const storedHeaders = (names: string[] = []) =>
  Object.fromEntries(names.map((name) => [name, STORED]));

/** An address that the server masked cannot be edited, only replaced. */
export const storedAddress = (url?: string) => (url?.includes("***") ? stored(url) : url);

export const storedCallback = (callback?: { url: string }) =>
  callback && { url: storedAddress(callback.url), secret: STORED };

export const HEADER_HINTS: Hints = { "headers[]": { title: "Header", as: "secret" } };

export const CALLBACK_HINTS: Hints = {
  callback: { title: "Send a callback", description: "Reports each run to your server." },
  "callback.url": { as: "private" },
  "callback.secret": {
    as: "secret",
    description: "`whsec_` and then base64. It signs each report.",
  },
};
