import { objectOf } from "../api/exact-json.ts";
import type { JsonObject } from "../api/json.ts";
import type { ElicitationAnswer } from "../api/tool-source.ts";
import type { Http } from "../http/client.ts";
import { unlessAborted, within } from "../http/deadline.ts";
import { Fault, Stale } from "../http/fault.ts";
import { routingHeaders } from "./headers.ts";
import { LegacySseTransport } from "./legacy-sse.ts";
import { StreamableTransport } from "./streamable.ts";
import {
  errorText,
  type Incoming,
  isTooDeep,
  type RpcRequest,
  type Transport,
} from "./transport.ts";

const STATELESS_REVISION = "2026-07-28";
const SESSION_REVISION = "2025-11-25";
const CLIENT_INFO = { name: "baton", version: "1" };
const CAPABILITIES = { elicitation: { form: {}, url: {} } };
const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
  "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
  "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
};
/** For messages that are a courtesy: a cancellation, or the end of a session. */
const COURTESY_MS = 1000;
/** Some servers send no headers on their own stream until they have something to say. */
const LISTEN_MS = 100;
const REPLY_MS = 10_000;

/** The ways to speak to a server, in the order in which they are tried. Stored with its tools. */
export const STYLES = ["stateless", "session", "sse"] as const;
export type Style = (typeof STYLES)[number];

export interface LinkOptions {
  http: Http;
  /** The most that one message from the server may hold. */
  limitBytes: number;
  onToolsChanged?: () => void;
  /** Gives undefined when there is nobody to ask. */
  onQuestion?: (params: JsonObject, during?: number) => Promise<ElicitationAnswer | undefined>;
}

/** JSON-RPC with one server, in one style, for the life of one MCP session. */
export class Link {
  readonly #options: LinkOptions;
  readonly #transport: Transport;
  #untilReleased = new AbortController();
  readonly style: Style;
  /** What the server said of itself in the handshake. */
  about: JsonObject = {};
  /** The server has been seen to speak outside the stream of any request. */
  speaksUnasked = false;
  /** A call was lost, so the server may be down. */
  needsProbe = false;

  constructor(style: Style, options: LinkOptions) {
    const Kind = style === "sse" ? LegacySseTransport : StreamableTransport;
    this.style = style;
    this.#options = options;
    this.#transport = new Kind(options.http, options.limitBytes, (message, during) => {
      this.speaksUnasked ||= during === undefined;
      // If a reply is lost the server gives up on the call, and that is what gets reported.
      this.#receive(message, during).catch(() => {});
    });
    if (style === "stateless") this.#transport.version = STATELESS_REVISION;
  }

  async discover(signal: AbortSignal): Promise<void> {
    const answer = await this.request({ id: 0, method: "server/discover", params: {} }, signal);
    this.about = objectOf(answer.result);
    const versions = [this.about.supportedVersions].flat();
    if (!versions.includes(STATELESS_REVISION)) throw new Stale("it speaks another revision");
  }

  async initialize(signal: AbortSignal, listen: boolean): Promise<void> {
    const params = {
      protocolVersion: SESSION_REVISION,
      capabilities: CAPABILITIES,
      clientInfo: CLIENT_INFO,
    };
    const answer = await this.request({ id: 0, method: "initialize", params }, signal);
    if (answer.error) throw new Stale(`it refused to initialize: ${errorText(answer)}`);
    this.about = objectOf(answer.result);
    const version = this.about.protocolVersion;
    if (typeof version !== "string") throw new Fault("unavailable", "it named no MCP revision");
    this.#transport.version = version;
    const initialized = this.#transport.post({ method: "notifications/initialized" }, signal);
    await Promise.all([initialized, listen && this.listen(signal)]);
  }

  request(request: RpcRequest, signal: AbortSignal, schema?: JsonObject): Promise<Incoming> {
    if (this.style !== "stateless") return this.#transport.request(request, signal);
    const params = {
      ...request.params,
      _meta: { ...objectOf(request.params?._meta), ...ENVELOPE },
    };
    return this.#transport.request({ ...request, params }, signal, routingHeaders(request, schema));
  }

  /**
   * workerd words a refused connection as it does one that broke. Asking something harmless first
   * lets later calls to a dead server be known as not delivered. Any answer will do.
   */
  async probe(id: number, signal: AbortSignal): Promise<void> {
    const method = this.style === "stateless" ? "server/discover" : "ping";
    await this.request({ id, method, params: {} }, signal);
    this.needsProbe = false;
  }

  /** In the 2026 revision, closing a request's stream has already cancelled it. */
  async cancel(requestId: number): Promise<void> {
    if (this.style === "stateless") return;
    const message = { method: "notifications/cancelled", params: { requestId } };
    await within(COURTESY_MS, undefined, (signal) => this.#transport.post(message, signal)).catch(
      () => {},
    );
  }

  /** A server drops what it says before this stream is open, so the next call waits a little. */
  async listen(signal: AbortSignal): Promise<void> {
    const open = this.#transport.listen();
    if (open) await within(LISTEN_MS, signal, (soon) => unlessAborted(open, soon)).catch(() => {});
  }

  release(): void {
    this.#untilReleased.abort();
    this.#untilReleased = new AbortController();
    this.#transport.release();
  }

  async close(): Promise<void> {
    this.release();
    await within(COURTESY_MS, undefined, (signal) => this.#transport.close(signal)).catch(() => {});
  }

  async #receive(message: Incoming, during?: number): Promise<void> {
    if (message.method === "notifications/tools/list_changed") this.#options.onToolsChanged?.();
    if (message.id === undefined) return;
    const { signal: released } = this.#untilReleased;
    const reply = { id: message.id, ...(await this.#replyTo(message, during)) };
    await within(REPLY_MS, released, (signal) => this.#transport.post(reply, signal));
  }

  async #replyTo(message: Incoming, during?: number): Promise<JsonObject> {
    const { method, params } = message;
    if (isTooDeep(message)) return { error: { code: -32602, message: "Nested too deeply" } };
    if (method === "ping") return { result: {} };
    if (method !== "elicitation/create")
      return { error: { code: -32601, message: "Method not found" } };
    const answer = await this.#options.onQuestion?.(objectOf(params), during);
    return { result: { action: "cancel", ...answer } };
  }
}
