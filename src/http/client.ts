import { isBatonError } from "../api/errors.ts";
import { redact } from "../api/redaction.ts";
import type { ConnectionOptions, OpenServer, Refusal } from "../api/tool-source.ts";
import { type Deadline, unlessAborted } from "./deadline.ts";
import { Fault, NoConnection, Stale } from "./fault.ts";

const PATH_SECRET_CHARACTERS = 16;
/** Failures that come before anything is sent. Any other may have come after. */
const NEVER_CONNECTED =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|CONNECT_TIMEOUT|CERT|certificate|bad port|DNS lookup failed/i;
/** How servers turn away a session, revision or transport that is not theirs. */
const NOT_UNDERSTOOD = new Set([400, 404, 405, 406, 415]);
/** Cloudflare's own answers for an origin that it could not connect to. */
const ORIGIN_UNREACHED = new Set([521, 523, 525, 526, 530]);

/** All that is needed to reach a server. Its `protocol` is the transport and revision, to spare a probe. */
export type HttpServer = OpenServer<{ url: string; headers: Record<string, string> }>;

export interface HttpRequest {
  method: string;
  url?: string;
  headers: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer> | FormData;
  redirect?: "follow" | "manual";
  signal: AbortSignal;
  /** For a `fetch` that queues requests: it stops this while the request waits for its turn. */
  clock?: Deadline;
}

/** Requests to one server, with its credentials, which it also keeps out of messages. */
export class Http {
  readonly #server: HttpServer;
  readonly #options: ConnectionOptions;
  readonly #basic: string | undefined;
  readonly #secrets = new Set<string>();
  /** The server's URL without its credentials, which `fetch` would refuse. */
  readonly url: string;

  constructor(server: HttpServer, options: ConnectionOptions) {
    const url = new URL(server.url);
    const { username, password } = url;
    this.#server = server;
    this.#options = options;
    this.#basic = username || password ? btoa(unescape(`${username}:${password}`)) : undefined;
    this.url = url.origin + url.pathname + url.search;
    const inPath = url.pathname.split("/").filter((part) => part.length >= PATH_SECRET_CHARACTERS);
    const inQuery = url.search.split("&").map((pair) => pair.slice(pair.indexOf("=") + 1));
    const inHeaders = Object.values(server.headers).flatMap((value) => [
      value.trim(),
      value.trim().replace(/^\w+ +/, ""),
      ...[...value.matchAll(/=([^;]+)/g)].map((cookie) => cookie[1]),
    ]);
    for (const secret of [this.#basic, password || username, ...inPath, ...inQuery, ...inHeaders]) {
      if (secret) this.#secrets.add(secret);
    }
  }

  redact(text: string): string {
    return redact(text, this.#secrets);
  }

  /** Throws a Fault if no response comes. A refused token is reported, and another tried once. */
  async send(request: HttpRequest): Promise<Response> {
    const response = await this.#sendWithToken(request);
    if (response.status !== 401 || !this.#options.perUser) return response;
    // A redirect to another host took no credentials along, so that host has refused none.
    if (new URL(response.url || this.url).origin !== new URL(this.url).origin) return response;
    await response.body?.cancel();
    throw new Fault("unauthorized", "HTTP 401");
  }

  async #sendWithToken(request: HttpRequest): Promise<Response> {
    const token = await this.#token(request.signal);
    const response = await this.#fetch(request, token);
    const scope = scopeNeededBy(response);
    if ((response.status !== 401 && !scope) || token === undefined) return response;
    await response.body?.cancel();
    return this.#fetch(request, await this.#token(request.signal, scope ? { scope } : token));
  }

  async #token(signal: AbortSignal, refusal?: Refusal): Promise<string | undefined> {
    if (!this.#options.token) return undefined;
    const token = await unlessAborted(this.#options.token(refusal), signal).catch((error) => {
      throw new Fault("unavailable", `no access token could be had: ${causeOf(error)}`);
    });
    if (token === null) throw new Fault("unauthorized", "their grant has ended");
    this.#secrets.add(token);
    return token;
  }

  async #fetch({ url = this.url, ...request }: HttpRequest, token?: string): Promise<Response> {
    const { fetch } = this.#options;
    const headers = this.#headers(request.headers, token);
    try {
      return await fetch(url, { ...request, headers });
    } catch (error) {
      if (isBatonError(error)) throw new Fault("unavailable", error.message);
      const cause = causeOf(error);
      const kind = NEVER_CONNECTED.test(cause) ? "unavailable" : "unknown";
      throw new NoConnection(kind, `the connection failed (${cause})`);
    }
  }

  #headers(own: Record<string, string>, token: string | undefined): Headers {
    const headers = new Headers();
    const basic = this.#basic ? { authorization: `Basic ${this.#basic}` } : {};
    const bearer = token ? { authorization: `Bearer ${token}` } : {};
    for (const [name, value] of [basic, this.#server.headers, bearer, own].flatMap(
      Object.entries,
    )) {
      try {
        headers.set(name, value);
      } catch {
        throw new Fault("unavailable", `its header ${JSON.stringify(name)} is not valid in HTTP`);
      }
    }
    return headers;
  }
}

export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const cause = error.cause as { code?: string; message?: string } | undefined;
  return cause?.code ?? cause?.message ?? error.message;
}

/** What a status other than 2xx says about whether the request was acted on. */
export function statusFault(status: number, detail: string): Fault {
  const hint = status === 401 || status === 403 ? " (check its headers or authorization)" : "";
  const cause = `HTTP ${status}${hint}${detail && `: ${detail}`}`;
  if (NOT_UNDERSTOOD.has(status)) return new Stale(cause);
  // A gateway answers 502, 503 or 504 also when the server behind it fell over in mid-call.
  const refused = status < 500 || ORIGIN_UNREACHED.has(status);
  return new Fault(refused ? "unavailable" : "unknown", cause);
}

/** A parameter of a WWW-Authenticate header. */
export function parameterOf(challenge: string, name: string): string | undefined {
  const match = new RegExp(`[ ,]${name}=(?:"([^"]+)"|([^\\s,"]+))`, "i").exec(challenge);
  return match?.[1] ?? match?.[2];
}

/** The scopes that a response asks for, if it refuses a token as too narrow. */
function scopeNeededBy(response: Response): string | undefined {
  if (response.status !== 403) return undefined;
  const challenge = response.headers.get("www-authenticate") ?? "";
  if (parameterOf(challenge, "error") !== "insufficient_scope") return undefined;
  return parameterOf(challenge, "scope");
}
