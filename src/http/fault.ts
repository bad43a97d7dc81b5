import { LIMITS } from "../api/limits.ts";
import { clipEnd } from "../api/text.ts";
import { type CallOutcome, IN_DOUBT } from "../api/tool-source.ts";

export const CAUSE_CHARACTERS = 500;
export const TOOL_ERROR_CHARACTERS = 16_000;

/** Why a request got no answer. The kinds are those of a call's outcome. */
export class Fault extends Error {
  readonly kind: "unavailable" | "unauthorized" | "unknown" | "error" | "too_large";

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

export function outcomeOfFault(
  fault: Fault,
  server: { name: string },
  http: { redact(text: string): string },
): CallOutcome {
  const cause =
    fault instanceof TooLarge
      ? `its result is over the limit of ${LIMITS.toolResultBytes / 1024 / 1024} MB`
      : clipEnd(http.redact(fault.message), CAUSE_CHARACTERS);
  const messages = {
    error: `The call to server "${server.name}" failed: ${cause}`,
    too_large: `The call to server "${server.name}" was made, but ${cause} and cannot be shown. If the call changes something, do not make it again. If it only reads, ask for less at a time.`,
    unavailable: `Server "${server.name}" is unavailable, so the call was not made: ${cause}`,
    unauthorized: `Server "${server.name}" refused the user's credentials, so the call was not made: ${cause}`,
    unknown: `The outcome of the call to server "${server.name}" is unknown, and it ${IN_DOUBT}: ${cause}`,
  };
  return { kind: fault.kind, message: messages[fault.kind] };
}
