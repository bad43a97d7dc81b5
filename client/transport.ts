import { numberFrom, parseExact, simplified } from "../src/api/exact-json.ts";
import { BatonError, badReply, isPassing, refusalOf } from "./errors.ts";

export interface BatonOptions {
  /** Where Baton is served, such as `http://127.0.0.1:8787`. */
  url: string | undefined;
  /** A tenant's key, the admin key or a session token. Like the URL, it is refused if missing. */
  key: string | undefined;
  /** In place of the global one, such as a service binding's. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** How often a call that is safe to repeat is tried again. 5 by default, which is 8 seconds. */
  retries?: number;
}

export interface Call {
  method: "GET" | "PUT" | "POST" | "PATCH" | "DELETE";
  path: string;
  query?: object;
  /** Sent as JSON, unless it is a `Blob`. */
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** Whether sending it twice does no harm. By default that holds for GET, PUT and PATCH. */
  repeatable?: boolean;
}

/** A call that was held for this long met a proxy's limit, not a Baton that is down. */
const LONG_CALL_MS = 30_000;

export class Transport {
  readonly url: string;
  readonly retries: number;
  readonly #key: string;
  readonly #fetch: NonNullable<BatonOptions["fetch"]>;

  constructor({ url = "", key = "", fetch: given, retries = 5 }: BatonOptions) {
    if (!/^https?:\/\//i.test(url.trim()) || !URL.canParse(url)) {
      throw invalid("Give Baton's URL in full, such as http://127.0.0.1:8787");
    }
    // `fetch` would quote the key in its own complaint.
    if (!/^[ -~]+$/.test(key.trim())) {
      throw invalid("The key is missing, or has a character that no key has. Copy it again.");
    }
    const { origin, pathname } = new URL(url);
    this.url = origin + pathname.replace(/\/(?:v1\/?)?$/, "");
    this.retries = retries;
    this.#key = key.trim();
    // Browsers and Workers refuse a `fetch` that is called as another object's method.
    this.#fetch = (address, init) => (given ?? fetch)(address, init);
  }

  /** The reply's JSON, or nothing for a 204. */
  async json<Reply>(call: Call): Promise<Reply> {
    const repeatable = call.repeatable ?? ["GET", "PUT", "PATCH"].includes(call.method);
    for (let failures = 0; ; ) {
      const started = Date.now();
      try {
        return await this.#read(await this.send(call), call);
      } catch (error) {
        if (Date.now() - started > LONG_CALL_MS) failures = 0;
        if (!repeatable || !isPassing(error) || failures >= this.retries) throw error;
        await backOff(failures++, call.signal);
      }
    }
  }

  /** One try, which resolves once a reply that is no refusal has begun. */
  async send(call: Call): Promise<Response> {
    const { method, path, query = {}, body, headers, signal } = call;
    const given = Object.entries(query).filter(([, value]) => value != null);
    const search = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
    const json = body && !(body instanceof Blob) ? JSON.stringify(body) : undefined;
    const response = await this.#fetch(this.url + path + search, {
      method,
      headers: {
        authorization: `Bearer ${this.#key}`,
        ...(json && { "content-type": "application/json" }),
        ...headers,
      },
      body: body instanceof Blob ? body : json,
      signal,
    }).catch((cause) => this.lost(cause, signal));
    if (!response.ok) throw await refusalOf(response);
    return response;
  }

  /** Throws for a connection that failed, or that the caller's signal ended. */
  lost(cause: unknown, signal?: AbortSignal): never {
    signal?.throwIfAborted();
    const detail = cause instanceof Error && cause.cause instanceof Error ? cause.cause : cause;
    const { message: text, code } = Object(detail);
    const message = `Cannot reach Baton at ${this.url} (${text || code}). Check the URL, and that Baton is running.`;
    throw new BatonError("unreachable", message, { cause });
  }

  async #read<Reply>(response: Response, { signal }: Call): Promise<Reply> {
    const text = await response.text().catch((cause) => this.lost(cause, signal));
    try {
      return response.status === 204 ? (undefined as Reply) : parseReply(text);
    } catch {
      throw badReply(response);
    }
  }
}

/** Keys keep their order, and a number is a `Numeral` only if a JavaScript number would round it. */
export function parseReply<Reply>(text: string): Reply {
  return parseExact(text, (number) => simplified(numberFrom(number)));
}

/** A name as one segment of a path. */
export function segment(name: string): string {
  // Otherwise everyone whose id is missing would be one user, "undefined", and share their sessions.
  if (name === undefined || name === null) throw invalid(`A name or id is missing: it is ${name}.`);
  // A URL would drop these, and the call would go to another route.
  if (/^\.{0,2}$/.test(name)) throw invalid(`"${name}" cannot be a name. Use more than dots.`);
  return encodeURIComponent(name);
}

/** Waits for a quarter of a second, and twice as long with each failure, up to five seconds. */
export function backOff(failures: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      if (signal?.aborted) reject(signal.reason);
      else resolve();
    };
    const timer = setTimeout(end, Math.min(5000, 250 * 2 ** failures));
    signal?.addEventListener("abort", end);
  });
}

function invalid(message: string): BatonError {
  return new BatonError("invalid_request", message);
}
