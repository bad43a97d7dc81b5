// A call's arguments as an HTTP request. A URI template library would cover only three of OpenAPI's
// seven styles, and none of the checks that keep a value in its place.
import { Buffer } from "node:buffer";
import { isObject, objectFrom } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { textOf } from "../../api/text.ts";
import type { ReservedParameters } from "./credentials.ts";

export const PLACEHOLDER = /\{([^{}]+)\}/g;
const URL_CHARACTERS = 16_000;
const DELIMITERS = new Map([
  ["spaceDelimited", "%20"],
  ["pipeDelimited", "%7C"],
]);

/** Where one argument goes. A `field` is a property of the body. */
export interface Slot {
  in: "path" | "query" | "header" | "cookie" | "field" | "body";
  name: string;
  style?: string;
  explode?: boolean;
  /** It is sent as JSON text. */
  json?: boolean;
  /** It is a file, by default of this media type. */
  file?: string;
}

/** A tool's `callDetails`. They are stored, in the catalog and in journals. */
export interface Route {
  method: string;
  path: string;
  /** Replaces the path of the base URL. */
  root?: string;
  slots: Record<string, Slot>;
  /** With `open`, arguments that have no slot are more of its fields. */
  body?: { type: string; required: boolean; open: boolean };
  accept?: string;
}

export interface ApiRequest {
  url: string;
  headers: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer> | FormData;
}

/** An argument that cannot be sent. The message is for the model. */
export class BadArgument extends Error {}

type Given = [slot: Slot, value: Json];
type Pair = [name: string, encodedValue: string];

export const isJsonType = (type: string) => /^[^;]*[/+]json\s*(?:;|$)/i.test(type);

export const isTextType = (type: string) =>
  /^text\/|^[^;]*[/+-](?:xml|yaml|ndjson|jsonl|graphql|javascript|sql)\s*(?:;|$)/i.test(type);

export function bodyKind(type: string) {
  if (isJsonType(type)) return "json";
  if (/^application\/x-www-form-urlencoded/i.test(type)) return "form";
  if (/^multipart\/form-data/i.test(type)) return "multipart";
  return isTextType(type) ? "text" : "bytes";
}

export function requestFor(
  route: Route,
  args: JsonObject,
  base: URL,
  reserved: ReservedParameters,
): ApiRequest {
  const given = Object.entries(args).flatMap(([name, value]): Given[] => {
    if (Object.hasOwn(route.slots, name)) return [[route.slots[name] as Slot, value]];
    if (route.body?.open) return [[{ in: "field", name }, value]];
    throw new BadArgument(`it takes no argument ${JSON.stringify(name)}`);
  });
  const at = (location: Slot["in"]) =>
    given.filter(([slot, value]) => slot.in === location && value !== null);
  // The keys of an exploded dict become names, so the names are checked as they are sent.
  const allowed = (location: string, pairs: Pair[]) => {
    const [name] = pairs.find(([name]) => reserved.has(location, name)) ?? [];
    if (name === undefined) return pairs;
    throw new BadArgument(`no argument may set the ${location} parameter ${JSON.stringify(name)}`);
  };

  const [path = "", fixedQuery] = fillPath(route.path, at("path")).split(/\?(.*)/s);
  const query = joined(allowed("query", at("query").flatMap(formPairs)), "&");
  const url = new URL(base);
  url.pathname = (route.root ?? base.pathname).replace(/\/$/, "") + path;
  url.search = [base.search.slice(1), fixedQuery, query].filter(Boolean).join("&");
  if (url.href.length > URL_CHARACTERS) {
    throw new BadArgument(
      `its URL would be over ${URL_CHARACTERS} characters; send less at a time`,
    );
  }

  const headers = Object.fromEntries(allowed("header", at("header").map(headerPair)));
  const cookie = joined(allowed("cookie", at("cookie").flatMap(formPairs)), "; ");
  if (cookie) headers.cookie = cookie;
  const body = route.body && bodyOf(route.body, given);
  // `fetch` writes a multipart body's type itself, with the boundary.
  if (route.body && body !== undefined && !(body instanceof FormData)) {
    headers["content-type"] = route.body.type;
  }
  return { url: url.href, headers, body };
}

function encode(text: string): string {
  if (text.isWellFormed()) return encodeURIComponent(text);
  throw new BadArgument("an argument has half of a surrogate pair, which a URL cannot hold");
}

function joined(pairs: Pair[], separator: string): string {
  return pairs.map(([name, value]) => `${encode(name)}=${value}`).join(separator);
}

/** A list's items, a dict's keys and values, or the one value. */
function piecesOf([slot, value]: Given, explode: boolean, spell: (text: string) => string) {
  if (slot.json) return [spell(JSON.stringify(value))];
  if (!isObject(value)) return [value].flat().flatMap((v) => (v === null ? [] : spell(textOf(v))));
  return Object.entries(value).flatMap(([key, item]) => {
    const pair = item === null ? [] : [spell(key), spell(textOf(item))];
    return explode && item !== null ? pair.join("=") : pair;
  });
}

function fillPath(template: string, given: Given[]): string {
  const fill = (_: string, name: string) => {
    const found = given.find(([slot]) => slot.name === name);
    const text = found && pathText(found);
    if (text) return text;
    throw new BadArgument(`the path parameter ${JSON.stringify(name)} cannot be empty`);
  };
  const segments = template.split("/").map((segment) => {
    const filled = segment.replace(PLACEHOLDER, fill);
    // Slashes are encoded, but some servers decode them before they resolve `..`.
    if (filled !== segment && /(?:^|%2F|%5C)\.\.?(?:$|%2F|%5C|%3B|[;?])/.test(filled)) {
      throw new BadArgument('a path parameter cannot have "." or ".." as a segment');
    }
    return filled;
  });
  return segments.join("/");
}

function pathText(given: Given): string {
  const [{ name, style, explode = false }, value] = given;
  const pieces = piecesOf(given, explode, encode);
  if (style === "label") return `.${pieces.join(explode ? "." : ",")}`;
  if (style !== "matrix") return pieces.join(",");
  const prefix = explode && isObject(value) ? ";" : `;${encode(name)}=`;
  return explode ? pieces.map((piece) => prefix + piece).join("") : prefix + pieces.join(",");
}

function headerPair(given: Given): Pair {
  const [{ name, explode = false }] = given;
  const text = piecesOf(given, explode, String).join(",");
  if (/^[\t -~]*$/.test(text)) return [name, text];
  throw new BadArgument(`the header ${JSON.stringify(name)} takes printable ASCII on one line`);
}

/** For a query, a cookie or a form. */
function formPairs(given: Given): Pair[] {
  const [{ name, json, style = "form", explode = style === "form" }, value] = given;
  if (style === "deepObject" && !json) return deepPairs(name, value);
  if (explode && isObject(value) && !json) {
    return Object.entries(value).flatMap(([key, item]) =>
      piecesOf([{ in: "query", name: key }, [item].flat()], true, encode).map(
        (piece): Pair => [key, piece],
      ),
    );
  }
  const pieces = piecesOf(given, false, encode);
  if (explode || pieces.length === 0) return pieces.map((piece) => [name, piece]);
  return [[name, pieces.join(DELIMITERS.get(style) ?? ",")]];
}

/** OpenAPI defines one level of a dict. Lists and further levels are written as Stripe reads them. */
function deepPairs(name: string, value: Json): Pair[] {
  if (value === null) return [];
  if (!isObject(value) && !Array.isArray(value)) return [[name, encode(textOf(value))]];
  return Object.entries(value).flatMap(([key, item]) => {
    if (/[[\]]/.test(key)) throw new BadArgument(`a key in ${name} cannot have [ or ]`);
    return deepPairs(`${name}[${key}]`, item);
  });
}

function bodyOf({ type, required }: NonNullable<Route["body"]>, given: Given[]) {
  const whole = given.find(([slot]) => slot.in === "body")?.[1];
  const kind = bodyKind(type);
  const fields = isObject(whole)
    ? Object.entries(whole).map(([name, value]): Given => [{ in: "field", name }, value])
    : given.filter(([slot]) => slot.in === "field");
  if (whole === undefined && fields.length === 0 && !required) return undefined;
  const present = fields.filter(([, value]) => value !== null);
  switch (kind) {
    case "json":
      return JSON.stringify(
        whole === undefined ? objectFrom(fields.map(([{ name }, value]) => [name, value])) : whole,
      );
    case "form":
      if (typeof whole === "string") return whole;
      return joined(present.map(withDefaultEncoding).flatMap(formPairs), "&");
    case "multipart":
      return multipart(present.map(withDefaultEncoding));
    case "text":
      return textOf(whole ?? "");
    case "bytes":
      return bytesOf("body", whole ?? "");
  }
}

/** In a body, OpenAPI sends a dict as JSON unless its `encoding` names a style. */
function withDefaultEncoding([slot, value]: Given): Given {
  const isStyled = slot.style !== undefined || slot.explode !== undefined;
  return [!isStyled && isObject(value) ? { ...slot, json: true } : slot, value];
}

function multipart(fields: Given[]): FormData {
  const form = new FormData();
  for (const [slot, value] of fields) {
    if (slot.file === undefined) {
      for (const [name, text] of formPairs([slot, value])) {
        form.append(name, decodeURIComponent(text));
      }
      continue;
    }
    for (const file of [value].flat()) {
      const {
        data = "",
        filename,
        mimeType,
      } = isObject(file) ? file : ({ data: file } as JsonObject);
      const blob = new Blob([bytesOf(slot.name, data)], { type: textOf(mimeType ?? slot.file) });
      form.append(slot.name, blob, textOf(filename ?? slot.name));
    }
  }
  return form;
}

/** Python's `bytes` arrive as base64. */
function bytesOf(name: string, value: Json): Uint8Array<ArrayBuffer> {
  if (typeof value === "string" && value.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(value)) {
    return Buffer.from(value, "base64");
  }
  throw new BadArgument(`${name} takes bytes, or base64 text; for other text, pass text.encode()`);
}
