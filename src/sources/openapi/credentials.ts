import { fieldsOf, objectOf } from "../../api/exact-json.ts";
import type { JsonObject } from "../../api/json.ts";
import { stringOf } from "./document.ts";

const CREDENTIAL_HEADER =
  /authorization|cookie|secret|password|(?:api|access|subscription)[-_]?key|(?:^|^x[-_]|auth[-_]?|access[-_]?|api[-_]?|private[-_]|session[-_]?|security[-_])token$/i;
/** These frame the request, or make a proxy change its host, path or method. */
const TRANSPORT_HEADER =
  /^(?:accept(?:-encoding)?|content-(?:type|length|encoding)|host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|forwarded|(?:proxy|cf|x-forwarded|x-original|x-rewrite|x-http-method|x-method)(?:-.*)?)$/i;
/** Shorter values, such as an API's version, also occur in honest results. */
const RESULT_SECRET_CHARACTERS = 16;

/** The parameters that no argument may set, each as `<location> <name in lower case>`. */
export class ReservedParameters {
  readonly #names: Set<string>;

  /** `schemes` comes from `securityParameters`. What the owner configured is reserved too. */
  constructor(schemes: string[], base: URL, headers: Record<string, string>) {
    const cookies = (new Headers(headers).get("cookie") ?? "").split(";");
    const names = [
      ...schemes,
      ...Object.keys(headers).map((name) => `header ${name}`),
      ...cookies.map((cookie) => `cookie ${cookie.split("=")[0]?.trim()}`),
      ...[...base.searchParams.keys(), "_method"].map((name) => `query ${name}`),
    ];
    this.#names = new Set(names.map((name) => name.toLowerCase()));
  }

  has(location: string, name: string): boolean {
    if (location === "header" && (CREDENTIAL_HEADER.test(name) || TRANSPORT_HEADER.test(name))) {
      return true;
    }
    // Many servers read `key[]` and `key[0]` as `key`.
    return [name, name.split("[")[0]].some((form) =>
      this.#names.has(`${location} ${form}`.toLowerCase()),
    );
  }
}

/** Where the document says that API keys go. */
export function securityParameters(document: JsonObject): string[] {
  return fieldsOf(objectOf(document.components).securitySchemes)
    .map(([, scheme]) => objectOf(scheme))
    .filter((scheme) => scheme.type === "apiKey")
    .map((scheme) => `${stringOf(scheme.in)} ${stringOf(scheme.name)}`);
}

/** The configured values to hide even in a successful result, should the API echo them. */
export function credentialsIn(schemes: string[], base: URL, headers: Record<string, string>) {
  const declared = new Set(schemes.map((scheme) => scheme.toLowerCase()));
  const inHeaders = Object.entries(headers)
    .filter(([name]) => /auth|key|token|secret|password|cookie/i.test(name) || isDeclared(name))
    .flatMap(([name, value]) =>
      /^cookie$/i.test(name)
        ? value.split(";").map((cookie) => cookie.slice(cookie.indexOf("=") + 1))
        : value.replace(/^\w+ +/, ""),
    );
  function isDeclared(name: string): boolean {
    return declared.has(`header ${name.toLowerCase()}`);
  }
  // Azure's `api-version=2024-02-15-preview` is in each link to a next page.
  const inQuery = [...base.searchParams].flatMap(([name, value]) =>
    /version$/i.test(name) ? [] : value,
  );
  return [...inHeaders, ...inQuery].filter((value) => value.length >= RESULT_SECRET_CHARACTERS);
}
