import { listOf, objectOf } from "../../api/exact-json.ts";
// Where a document's operations are served. All calls of one server go to one origin.
import type { Json, JsonObject } from "../../api/json.ts";
import { stringOf, Unsupported } from "./document.ts";
import type { Operation } from "./operations.ts";
import { PLACEHOLDER } from "./request.ts";

/** The URLs of a `servers` list, with their variables' defaults filled in. They may be relative. */
function urlsOf(servers: Json | undefined): string[] {
  return listOf(servers).map((server) => {
    const { url, variables } = objectOf(server);
    return stringOf(url).replace(PLACEHOLDER, (whole, name: string) => {
      const value = objectOf(objectOf(variables)[name]).default;
      return typeof value === "string" || typeof value === "number" ? String(value) : whole;
    });
  });
}

function ownUrls({ fields, item }: Operation): string[] {
  const own = urlsOf(fields.servers);
  return own.length > 0 ? own : urlsOf(item.servers);
}

/** The document's first server. Some documents name theirs only under each path. */
export function mainServer(document: JsonObject, operations: Operation[]): string {
  const everywhere = operations.every((operation) => ownUrls(operation).length > 0);
  const [first] = everywhere ? operations.flatMap(ownUrls) : [];
  return urlsOf(document.servers)[0] ?? first ?? "/";
}

/** The path of an operation's own server, unless that is the main one, for which `base` stands. */
export function rootOf(operation: Operation, main: string, base: URL): string | undefined {
  const own = ownUrls(operation);
  if (own.length === 0 || own.includes(main)) return undefined;
  const origins = [base.origin, URL.parse(main, base.href)?.origin];
  const urls = own.map((url) => URL.parse(url, base.href));
  const near = urls.find((url) => url && origins.includes(url.origin));
  if (near) return near.pathname;
  throw new Unsupported(
    `it is served from ${urls[0]?.origin ?? "another host"}; to call it, save the document as a second server with that base_url`,
  );
}
