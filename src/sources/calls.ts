import { Buffer } from "node:buffer";
import { Numeral, parseExact } from "../api/exact-json.ts";
import { nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { redact } from "../api/redaction.ts";
import { clipMiddle } from "../api/text.ts";
import type { CallOptions, CallOutcome, OpenServer } from "../api/tool-source.ts";
import { Deadline, unlessAborted } from "../http/deadline.ts";
import { Fault, outcomeOfFault, TOOL_ERROR_CHARACTERS, TooLarge } from "../http/fault.ts";

/**
 * Runs one call under its server's timeout, and turns whatever `work` does into an outcome. What it
 * returns must be JSON within the limits. What it throws is the tool's error, with `secrets` hidden.
 * Throw a `Fault` to say that the call was not delivered, or that its outcome is unknown.
 */
export async function guardedCall(
  server: OpenServer,
  options: Pick<CallOptions, "signal"> & { secrets?: string[] },
  work: (signal: AbortSignal) => Promise<unknown>,
): Promise<CallOutcome> {
  options.signal.throwIfAborted();
  const hiding = { redact: (text: string) => redact(text, options.secrets ?? []) };
  const deadline = new Deadline(server.timeout_seconds * 1000, options.signal);
  try {
    const value = await unlessAborted(work(deadline.signal), deadline.signal);
    return { kind: "value", value: asJson(value) };
  } catch (thrown) {
    options.signal.throwIfAborted();
    const late = `it timed out after ${server.timeout_seconds} s (its timeout_seconds)`;
    const error = deadline.expired ? new Fault("unknown", late) : thrown;
    if (error instanceof Fault) return outcomeOfFault(error, server, hiding);
    const message = hiding.redact(messageOf(error)) || "The tool failed and gave no reason.";
    return { kind: "error", message: clipMiddle(message, TOOL_ERROR_CHARACTERS) };
  } finally {
    deadline.clear();
  }
}

function messageOf(error: unknown): string {
  const message = typeof error === "string" ? error : Object(error).message;
  return typeof message === "string" ? message : "";
}

/** The call has been made by now, so no fault here may read as a failure that invites a retry. */
function asJson(value: unknown) {
  let text: string;
  try {
    text = JSON.stringify(value ?? null, onlyJson);
  } catch (error) {
    throw new Fault("too_large", `its result is not JSON (${messageOf(error).split("\n")[0]})`);
  }
  if (Buffer.byteLength(text) > LIMITS.toolResultBytes) throw new TooLarge();
  if (!nestsDeeperThan(text, LIMITS.jsonDepth)) return parseExact(text);
  throw new Fault("too_large", `its result nests deeper than ${LIMITS.jsonDepth} levels`);
}

const JSON_TYPES = new Set(["Object", "Array", "String", "Number", "Boolean", "Null", "Undefined"]);

/** Refuses what `JSON.stringify` would change in silence, as it does a `Map` to `{}`. */
function onlyJson(key: string, value: unknown): unknown {
  if (typeof value === "bigint") return new Numeral(String(value)).toJSON();
  if (value === undefined && key === "") return null;
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (!JSON_TYPES.has(type)) throw new Error(`it holds a value of type ${type}`);
  if (type === "Number" && !Number.isFinite(value)) throw new Error(`it holds ${value}`);
  return value;
}
