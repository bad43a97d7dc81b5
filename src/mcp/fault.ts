/** Why a request got no answer. The kinds are those of a call's outcome. */
export class Fault extends Error {
  readonly kind: "unavailable" | "unknown" | "error" | "too_large";

  constructor(kind: Fault["kind"], cause: string) {
    super(cause);
    this.kind = kind;
  }
}

/**
 * The server turned the request away unread, for a dead session or a revision or transport that it
 * does not speak. This is the one fault after which a call may be sent again.
 */
export class Stale extends Fault {
  constructor(cause: string) {
    super("unavailable", cause);
  }
}

/** `fetch` failed, so there was no response at all. */
export class NoConnection extends Fault {}

export class TooLarge extends Fault {
  constructor() {
    super("too_large", "its answer is too large");
  }
}
