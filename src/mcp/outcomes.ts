import { objectOf } from "../api/exact-json.ts";
import { LIMITS } from "../api/limits.ts";
import type { ToolDefinition } from "../api/servers.ts";
import { clipEnd, clipMiddle } from "../api/text.ts";
import { type CallOutcome, IN_DOUBT } from "../api/tool-source.ts";
import { inputRequiredByError, inputRequiredByResult } from "./elicitation.ts";
import { Fault, TooLarge } from "./fault.ts";
import type { Http } from "./http.ts";
import { failureIn, resultIn, valueIn } from "./results.ts";
import { errorText, type Incoming, isTooDeep } from "./transport.ts";

export const CAUSE_CHARACTERS = 500;
export const TOOL_ERROR_CHARACTERS = 16_000;
/** The 2026 error for headers that do not match the tool's schema as it now is. */
const HEADER_MISMATCH = -32020;
const UNKNOWN_TOOL =
  /\bunknown tool|no such tool|\btool( \S+)? (was |is )?(not found|disabled|does not exist)/i;
/** How a proxy, or the bridge to a stdio server, says that it got no answer itself. */
const UNANSWERED = /\b(?:connection closed|timed out|outcome is unknown)\b/i;

export function outcomeOfAnswer(answer: Incoming, tool: ToolDefinition, http: Http): CallOutcome {
  const failed = (text: string): CallOutcome => ({
    kind: "error",
    message: clipMiddle(http.redact(text), TOOL_ERROR_CHARACTERS),
  });
  if (isTooDeep(answer)) {
    const kind = answer.error || objectOf(answer.result).isError === true ? "error" : "too_large";
    throw new Fault(kind, `its answer nests deeper than ${LIMITS.jsonDepth} levels`);
  }
  if (answer.error && UNANSWERED.test(errorText(answer))) {
    throw new Fault("unknown", errorText(answer));
  }
  if (answer.error) return inputRequiredByError(answer.error) ?? failed(errorText(answer));
  const result = resultIn(answer);
  if (result.isError === true) return failed(failureIn(result));
  return (
    inputRequiredByResult(result) ?? { kind: "value", ...valueIn(result, answer.text.length, tool) }
  );
}

export function showsChangedTools(answer: Incoming, outcome: CallOutcome): boolean {
  if (outcome.kind !== "error") return false;
  const { code } = objectOf(answer.error);
  return code === HEADER_MISMATCH || UNKNOWN_TOOL.test(outcome.message.slice(0, CAUSE_CHARACTERS));
}

export function outcomeOfFault(
  fault: Fault,
  server: { name: string },
  http: Pick<Http, "redact">,
): CallOutcome {
  const cause =
    fault instanceof TooLarge
      ? `its result is over the limit of ${LIMITS.toolResultBytes / 1024 / 1024} MB`
      : clipEnd(http.redact(fault.message), CAUSE_CHARACTERS);
  const messages = {
    error: `The call to server "${server.name}" failed: ${cause}`,
    too_large: `The call to server "${server.name}" was made, but ${cause} and cannot be shown. If the call changes something, do not make it again. If it only reads, ask for less at a time.`,
    unavailable: `Server "${server.name}" is unavailable, so the call was not made: ${cause}`,
    unknown: `The outcome of the call to server "${server.name}" is unknown, and it ${IN_DOUBT}: ${cause}`,
  };
  return { kind: fault.kind, message: messages[fault.kind] };
}
