import * as z from "zod";
import { BatonError, isBatonError } from "../../api/errors.ts";
import { objectOf } from "../../api/exact-json.ts";
import { JsonObject } from "../../api/json.ts";
import { HttpUrl } from "../../api/names.ts";
import { type Listing, ServerFields, ServerHeaders, type SkippedTool } from "../../api/servers.ts";
import { clipEnd } from "../../api/text.ts";
import type { ListOptions, OpenServer } from "../../api/tool-source.ts";
import { readStart } from "../../http/bodies.ts";
import { causeOf, Http } from "../../http/client.ts";
import { within } from "../../http/deadline.ts";
import { addressFrom, httpSecrets, toolSource } from "../source.ts";
import { ApiConnection } from "./connection.ts";
import { ReservedParameters, securityParameters } from "./credentials.ts";
import {
  DOCUMENT_BYTES,
  documentTooLarge,
  invalidDocument,
  readDocument,
  stringOf,
} from "./document.ts";
import { type Operation, operationsOf, toolsOf } from "./operations.ts";
import { mainServer, rootOf } from "./servers.ts";

const SECURITY_SCHEMES = 100;

const isDocumentUrl = (given: unknown): given is string =>
  typeof given === "string" && /^https?:\/\/[^\n]*$/i.test(given.trim());

const Config = z.strictObject({
  openapi: z
    .union([z.string().min(1), JsonObject], "give a URL, or the document as text or an object")
    .refine(
      (given) => !isDocumentUrl(given) || HttpUrl.safeParse(given).success,
      "give a valid URL of at most 2048 characters",
    )
    .describe("The document's URL, its JSON or YAML text, or the document itself."),
  base_url: HttpUrl.optional().describe("Where calls go. By default the document's first server."),
  headers: ServerHeaders.optional().describe(
    "Sent only to the origin that calls go to. They are encrypted, and only their names are shown.",
  ),
  ...ServerFields.shape,
});
type Config = z.output<typeof Config>;

interface Secrets {
  /** The document's. An inline document is not kept. */
  url?: string;
  /** From a password in the document's URL, and only for that URL. */
  documentHeaders?: Record<string, string>;
  base_url?: string;
  headers: Record<string, string>;
}

/** A listing's `protocol`. A relative `server` stays so, since the document's URL may be secret. */
type Found = { server: string; schemes: string[]; etag?: string };

/** An HTTP API that an OpenAPI 3 document describes. Each operation is a tool. */
export const openapi = toolSource({
  kind: "openapi",
  config: Config,
  secrets({ openapi, base_url, headers = {} }): Secrets {
    const document = isDocumentUrl(openapi) ? httpSecrets(openapi) : undefined;
    const api = base_url ? httpSecrets(base_url, headers) : { url: undefined, headers };
    const documentHeaders = document?.headers;
    return { url: document?.url, documentHeaders, base_url: api.url, headers: api.headers };
  },
  configOf: ({ url, documentHeaders, base_url, headers }) => ({
    // Null is refused, so a document that was not kept is asked for again.
    openapi: url ? addressFrom(url, documentHeaders) : null,
    base_url,
    headers,
  }),
  list,
  connect(server, options) {
    const found = server.protocol as Found;
    const url = baseOf(server, found.server).href;
    return new ApiConnection({ ...server, url }, found.schemes, options);
  },
});

async function list(
  server: OpenServer<Secrets>,
  options: ListOptions<Config>,
): Promise<Listing | null> {
  if (server.base_url) options.checkUrl(server.base_url);
  const before = options.previous as Found | undefined;
  // Until a document has been read, only `base_url` says whose the headers are.
  const known = server.base_url || before ? baseOf(server, before?.server ?? "") : undefined;
  const { document, etag } = await load(server, known, before?.etag, options);
  if (!document) return null;

  const skipped: SkippedTool[] = [];
  const operations = operationsOf(document, skipped);
  requireSome(operations, skipped);
  const main = mainServer(document, operations);
  const base = baseOf(server, main);
  if (known && known.origin !== base.origin) {
    throw invalidDocument(
      `now puts the API at ${base.origin}, not ${known.origin}, so the earlier tools are kept. To send calls and headers to the new address, save the server again.`,
    );
  }
  try {
    options.checkUrl(base.href);
  } catch (error) {
    throw invalidDocument(`names a server that cannot be used. ${causeOf(error)} Give base_url.`);
  }
  const schemes = securityParameters(document).slice(0, SECURITY_SCHEMES);
  const reserved = new ReservedParameters(schemes, base, server.headers);
  const root = (operation: Operation) => rootOf(operation, main, base);
  const tools = toolsOf(document, operations, { reserved, rootOf: root }, skipped);
  requireSome(tools, skipped);
  const { title, summary, description } = objectOf(document.info);
  const found: Found = {
    server: server.base_url ? "" : URL.canParse(main) ? base.href : main,
    schemes: schemes.map((scheme) => clipEnd(scheme, 300)),
    ...(etag && { etag }),
  };
  return {
    tools,
    skipped,
    warnings: [],
    description: [title, summary, description].map(stringOf).filter(Boolean).join("\n"),
    protocol: found,
    baseUrl: base.href,
  };
}

function requireSome(found: unknown[], [first]: SkippedTool[]): void {
  if (found.length > 0) return;
  if (!first) throw invalidDocument('has no operations under "paths", so it gives no tools.');
  throw invalidDocument(
    `has no operation that Baton can use. For ${clipEnd(first.tool, 200)}, ${first.reason}.`,
  );
}

function baseOf({ base_url, url }: Secrets, server: string): URL {
  if (base_url) return new URL(base_url);
  const base = /[{}]/.test(server) ? null : URL.parse(server || "/", url);
  if (!base || !HttpUrl.safeParse(base.href).success) {
    throw invalidDocument('does not give the API\'s full address in "servers". Give base_url.');
  }
  return new URL(base.origin + base.pathname);
}

/** Gives no document if there is none to read again, or it has not changed. */
async function load(
  server: OpenServer<Secrets>,
  api: URL | undefined,
  etag: string | undefined,
  options: ListOptions<Config>,
): Promise<{ document?: JsonObject; etag?: string }> {
  const { url } = server;
  if (!url) return { document: options.config && (await readDocument(options.config.openapi)) };
  const sendsHeaders = new URL(url).origin === api?.origin;
  const headers = { ...(sendsHeaders && server.headers), ...server.documentHeaders };
  const http = new Http({ ...server, url, headers }, options);
  const download = async (signal: AbortSignal) => {
    const accept = "application/json, application/yaml, */*;q=0.8";
    const own = { accept, ...(etag && { "if-none-match": etag }) };
    const response = await http.send({ method: "GET", headers: own, signal });
    if (!response.ok) {
      await response.body?.cancel();
      if (response.status === 304 && etag) return {};
      const hint =
        [401, 403].includes(response.status) && !sendsHeaders
          ? " (headers go with this request only if base_url is on the same origin; set base_url, or give the document's content)"
          : "";
      throw new Error(`HTTP ${response.status}${hint}`);
    }
    const { text, whole } = await readStart(response, DOCUMENT_BYTES);
    if (!whole) throw documentTooLarge(`is over ${DOCUMENT_BYTES / 1024 / 1024} MB`);
    const tag = response.headers.get("etag")?.slice(0, 300);
    return { document: await readDocument(text), etag: tag };
  };
  return within(server.timeout_seconds * 1000, undefined, download).catch((error) => {
    if (isBatonError(error)) throw error;
    throw new BatonError(
      "server_unavailable",
      `The OpenAPI document of server "${server.name}" could not be fetched: ${clipEnd(http.redact(causeOf(error)), 500)}`,
    );
  });
}
