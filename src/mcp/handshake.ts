import type { HttpServer } from "../http/client.ts";
import { unlessAborted, within } from "../http/deadline.ts";
import { Fault, Stale } from "../http/fault.ts";
import { Link, type LinkOptions, STYLES, type Style } from "./link.ts";

/** Some older servers never answer a method that they do not know. */
const DISCOVER_MS = 5000;

export function styleOf({ protocol }: HttpServer): Style | undefined {
  return STYLES.find((style) => style === protocol?.style);
}

/** Finds a style that the server speaks, trying `likely` first, and shakes hands in it. */
export async function connect(
  options: LinkOptions,
  signal: AbortSignal,
  likely?: Style,
): Promise<Link> {
  const faults = new Map<Style, unknown>();
  for (const style of new Set([likely ?? STYLES[0], ...STYLES])) {
    const link = new Link(style, options);
    try {
      if (style === "stateless") await within(DISCOVER_MS, signal, (soon) => link.discover(soon));
      else await link.initialize(signal, options.onQuestion !== undefined);
      return link;
    } catch (error) {
      link.release();
      signal.throwIfAborted();
      faults.set(style, error);
      // Older servers refuse `server/discover` in every way there is, so it decides nothing.
      if (style !== "stateless" && !(error instanceof Stale)) throw error;
    }
  }
  const { message } = faults.get(likely === "sse" ? likely : "session") as Fault;
  throw new Fault(
    "unavailable",
    `it does not speak MCP at its url, which often ends in /mcp or /sse (${message})`,
  );
}

/** The link that a connection's calls share, made once however many of them ask at a time. */
export class SharedLink {
  readonly #options: LinkOptions;
  /** Links that were found stale, which other calls may still be using. */
  readonly #retired = new Set<Link>();
  #style: Style | undefined;
  #link: Link | undefined;
  #handshake: { link: Promise<Link>; controller: AbortController; waiting: number } | undefined;

  constructor(server: HttpServer, options: LinkOptions) {
    this.#options = options;
    this.#style = styleOf(server);
    if (this.#style === "stateless") this.#link = new Link(this.#style, options);
  }

  async get(signal: AbortSignal): Promise<Link> {
    if (this.#link?.speaksUnasked) await this.#link.listen(signal);
    if (this.#link) return this.#link;
    const handshake = this.#handshake ?? this.#begin();
    this.#handshake = handshake;
    handshake.waiting++;
    try {
      return await unlessAborted(handshake.link, signal);
    } finally {
      // The handshake has no clock of its own: it ends when nobody waits for it any more.
      if (--handshake.waiting === 0) {
        if (!this.#link) handshake.controller.abort();
        if (this.#handshake === handshake) this.#handshake = undefined;
      }
    }
  }

  #begin() {
    const controller = new AbortController();
    const link = connect(this.#options, controller.signal, this.#style).then((made) => {
      this.#style = made.style;
      this.#link = made;
      this.#handshake = undefined;
      return made;
    });
    return { link, controller, waiting: 0 };
  }

  forget(link: Link): void {
    this.#retired.add(link);
    if (this.#link === link) this.#link = undefined;
  }

  release(): void {
    // A legacy session ends with its stream.
    if (this.#link?.style === "sse") this.forget(this.#link);
    for (const link of [this.#link, ...this.#retired]) link?.release();
    this.#retired.clear();
  }
}
