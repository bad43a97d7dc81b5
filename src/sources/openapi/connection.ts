import { type Buffer, isUtf8 } from "node:buffer";
import { type Json, type JsonObject, nestsDeeperThan, tryParse } from "../../api/json.ts";
import { LIMITS } from "../../api/limits.ts";
import { redact } from "../../api/redaction.ts";
import type { ToolDefinition } from "../../api/servers.ts";
import { clipMiddle } from "../../api/text.ts";
import type {
  CallOptions,
  CallOutcome,
  Connection,
  ConnectionOptions,
} from "../../api/tool-source.ts";
import { readBytes } from "../../http/bodies.ts";
import { causeOf, Http, type HttpServer, statusFault } from "../../http/client.ts";
import { Deadline } from "../../http/deadline.ts";
import { Fault, outcomeOfFault, TooLarge } from "../../http/fault.ts";
import { readRefusal } from "../../http/responses.ts";
import { credentialsIn, ReservedParameters } from "./credentials.ts";
import { type ApiRequest, BadArgument, isJsonType, type Route, requestFor } from "./request.ts";

const ERROR_CHARACTERS = 4_000;
const REDIRECTS = 5;
const BINARY_TYPE = /^(?:image|audio|video|font)\/|^application\/(?:octet-stream|pdf|g?zip)\b/i;

/** Calls to one API. The server's `url` is its base URL. */
export class ApiConnection implements Connection {
  readonly #server: HttpServer;
  readonly #base: URL;
  readonly #http: Http;
  readonly #reserved: ReservedParameters;
  readonly #credentials: string[];

  constructor(server: HttpServer, schemes: string[], options: ConnectionOptions) {
    this.#server = server;
    this.#base = new URL(server.url);
    this.#http = new Http(server, options);
    this.#reserved = new ReservedParameters(schemes, this.#base, server.headers);
    this.#credentials = credentialsIn(schemes, this.#base, server.headers);
  }

  async call(tool: ToolDefinition, args: JsonObject, options: CallOptions): Promise<CallOutcome> {
    const route = tool.callDetails as Route | undefined;
    const deadline = new Deadline(this.#server.timeout_seconds * 1000, options.signal);
    try {
      if (!route?.slots) throw new BadArgument("the OpenAPI document has no such operation");
      const request = requestFor(route, args, this.#base, this.#reserved);
      const response = await this.#send(route, request, deadline);
      if (response.status >= 300) return await this.#notOk(response, tool);
      return await this.#result(response, route, tool, deadline);
    } catch (error) {
      options.signal.throwIfAborted();
      if (error instanceof BadArgument) {
        return { kind: "error", message: `The call was not made: ${error.message}.` };
      }
      if (!(error instanceof Fault)) throw error;
      const inDoubt = error.kind === "unknown";
      const cause = inDoubt && deadline.expired ? causeOf(deadline.signal.reason) : error.message;
      // A read that got no answer leaves nothing in doubt.
      const fault = inDoubt ? new Fault(tool.readOnly ? "error" : "unknown", cause) : error;
      return outcomeOfFault(fault, this.#server, this.#http);
    } finally {
      deadline.clear();
    }
  }

  /**
   * `fetch` follows a read's redirects. It must not follow a write's: it would turn the write into
   * a GET, and report that request's failure, or success, as the write's own.
   */
  async #send({ method, accept = "*/*" }: Route, request: ApiRequest, deadline: Deadline) {
    const configured = new Headers(this.#server.headers);
    const headers: Record<string, string> = {
      accept: configured.get("accept") ?? accept,
      ...request.headers,
    };
    if (headers.cookie && configured.has("cookie")) {
      headers.cookie = `${configured.get("cookie")}; ${headers.cookie}`;
    }
    const redirect = method === "GET" || method === "HEAD" ? "follow" : "manual";
    const init = { method, headers, body: request.body, redirect } as const;
    for (let { url } = request, redirects = 0; ; redirects++) {
      const { signal } = deadline;
      const response = await this.#http.send({ ...init, url, signal, clock: deadline });
      // These two say that nothing was done, and that the same request belongs elsewhere.
      const location = [307, 308].includes(response.status) && response.headers.get("location");
      const next = location ? URL.parse(location, url) : null;
      if (next?.origin !== this.#base.origin || redirects === REDIRECTS) return response;
      await response.body?.cancel();
      url = next.href;
    }
  }

  async #notOk(response: Response, tool: ToolDefinition): Promise<CallOutcome> {
    const { status, headers } = response;
    const body = await readRefusal(response);
    if (status === 303 || status === 304) return { kind: "value", value: this.#receipt(response) };
    const notes = ["location", "retry-after"].flatMap((name) =>
      headers.has(name) ? ` (${name}: ${headers.get(name)})` : [],
    );
    const text = this.#http.redact(`HTTP ${status}${notes.join("")}${body && `: ${body}`}`);
    // Servers answer 302 both after doing the work and instead of it.
    const inDoubt = status === 302 || statusFault(status, "").kind === "unknown";
    if (inDoubt && !tool.readOnly) throw new Fault("unknown", text);
    return { kind: "error", message: clipMiddle(text, ERROR_CHARACTERS) };
  }

  async #result(response: Response, route: Route, tool: ToolDefinition, deadline: Deadline) {
    const { bytes, whole } = await readBytes(response, LIMITS.toolResultBytes).catch((error) => {
      const cause = causeOf(deadline.expired ? deadline.signal.reason : error);
      // The status has already said that a write was made.
      throw new Fault(tool.readOnly ? "error" : "too_large", `its result broke off (${cause})`);
    });
    if (!whole) throw new TooLarge();
    const { status, headers } = response;
    let value: Json;
    if (route.method === "HEAD" || (route.method === "OPTIONS" && bytes.length === 0)) {
      const shown = [...headers].filter(([name]) => name !== "set-cookie");
      const hidden = shown.map(([name, text]) => [name, redact(text, this.#credentials)]);
      value = { status, headers: Object.fromEntries(hidden) };
    } else if (bytes.length === 0) value = headers.has("location") ? this.#receipt(response) : null;
    else value = this.#valueOf(bytes, headers.get("content-type") ?? "");
    // Without this, a model would take the first page for the whole list.
    const next = /<([^<>]*)>[^,<]*\brel="?next\b/.exec(headers.get("link") ?? "")?.[1];
    const content = next && [`The next page is at ${redact(next, this.#credentials)}`];
    return { kind: "value", value, ...(content && { content }) } satisfies CallOutcome;
  }

  #receipt({ status, headers }: Response): Json {
    const location = headers.get("location");
    return { status, ...(location && { location: redact(location, this.#credentials) }) };
  }

  #valueOf(bytes: Buffer, contentType: string): Json {
    const decoded = BINARY_TYPE.test(contentType) ? undefined : decode(bytes, contentType);
    if (decoded === undefined) {
      if ((bytes.length * 4) / 3 > LIMITS.toolResultBytes) throw new TooLarge();
      const mimeType = contentType.split(";")[0] || "application/octet-stream";
      const type = /^(?:image|audio)(?=\/)/.exec(mimeType)?.[0] ?? "file";
      return { type, data: bytes.toString("base64"), mimeType };
    }
    const text = redact(decoded, this.#credentials);
    if (contentType && !isJsonType(contentType)) return text;
    if (nestsDeeperThan(text, LIMITS.jsonDepth)) {
      throw new Fault("too_large", `its result nests deeper than ${LIMITS.jsonDepth} levels`);
    }
    const value = tryParse(text);
    return value === undefined ? text : value;
  }
}

/** Undefined if the bytes are not text in the charset that is named, or else in UTF-8. */
function decode(bytes: Buffer, contentType: string): string | undefined {
  const charset = /;\s*charset="?([\w-]+)/i.exec(contentType)?.[1];
  try {
    return new TextDecoder(charset, { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    return isUtf8(bytes) ? bytes.toString() : undefined;
  }
}
