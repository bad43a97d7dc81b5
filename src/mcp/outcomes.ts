import { objectOf } from "../api/exact-json.ts";
import { LIMITS } from "../api/limits.ts";
import type { ToolDefinition } from "../api/servers.ts";
import { clipMiddle } from "../api/text.ts";
import type { CallOutcome } from "../api/tool-source.ts";
import type { Http } from "../http/client.ts";
import { CAUSE_CHARACTERS, Fault, TOOL_ERROR_CHARACTERS } from "../http/fault.ts";
import { inputRequiredByError, inputRequiredByResult } from "./elicitation.ts";
import { failureIn, resultIn, valueIn } from "./results.ts";
import { errorText, type Incoming, isTooDeep } from "./transport.ts";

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
