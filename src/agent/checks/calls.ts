import { isObject } from "../../api/exact-json.ts";
import { rejection } from "../../runs/effects/call.ts";
import { knownReadOnly } from "../../runs/effects/servers.ts";
import type { Entry } from "../../runs/journal/journal.ts";
import type { ActionKey, Call, CallResult } from "../../runs/journal/keys.ts";
import { todayOf } from "../../runs/situation/situation.ts";
import type { AgentContext } from "../context.ts";
import type { Invention } from "../prompts.ts";
import { REPEATED_CALL } from "./call-log.ts";
import { type CheckedCall, ID_SUFFIX, inventionIn } from "./invented.ts";

const EMPTY = /^(?:\[\]|\{\}|""|null|"No .*|\{"\w+":\[\]\})$/;
const CHECKED_RESULTS = 3;

/** What to record in place of sending a valid call, if it is a repeat or has a value that cannot be meant. */
export async function checkCall(
  context: AgentContext,
  key: ActionKey,
  call: Omit<Call, "needsApproval">,
): Promise<Entry<CallResult> | undefined> {
  const { checks } = context.prompts;
  if (!checks) return undefined;
  const names = { server: call.tool.server, tool: call.tool.name };

  const earlier = context.repeats.take(key, call);
  if (earlier) {
    const { event } = rejection(REPEATED_CALL, checks.notSentAgain([names.tool]), names);
    const detail = { ...earlier.reply(), repeats: earlier.seq };
    return { event, detail };
  }

  const undated = dateInWords(call);
  if (undated) {
    return rejection(
      "invalid_call",
      checks.needsDate(undated, todayOf(context.effects.record)),
      names,
    );
  }

  return knownReadOnly(call.tool) === false ? refuseInvention(context, call) : undefined;
}

/** What to record in place of a call of a tool or skill, if the model made up one of its values. */
export async function refuseInvention(
  context: AgentContext,
  call: CheckedCall,
): Promise<Entry<CallResult> | undefined> {
  const { checks } = context.prompts;
  const invention = checks && inventionIn(context, call);
  if (!invention) return undefined;
  const names = { server: call.tool.server, tool: call.tool.name };
  // An id is of the thing that its parameter and its tool name, as in `delete_event(event_id)`.
  const finders = await findersOf(
    context,
    invention.kind,
    invention.parameter.replace(ID_SUFFIX, ""),
    names.tool.replace(/^[a-z]+/, ""),
  );
  return rejection("invented_value", checks.invented(invention, finders), names);
}

/** A search for a made-up address finds nothing, which a model would report as the answer. */
export async function noteOnEmptyResults(
  context: AgentContext,
  turn: number,
): Promise<string | undefined> {
  const { checks } = context.prompts;
  if (!checks) return undefined;
  const empty = context.calls
    .of(turn)
    .filter(({ preview, suspect }) => suspect || EMPTY.test(preview));
  for (const result of empty.slice(0, CHECKED_RESULTS)) {
    const call = result.call();
    const invention = knownReadOnly(call.tool) === false ? undefined : inventionIn(context, call);
    if (invention?.kind !== "address") continue;
    const finders = await context.effects.work(() => findersOf(context, "address"));
    if (finders) return checks.foundNothing(invention, finders);
  }
  return undefined;
}

/** The signatures of tools that could look up an address, or the id of what `names` speak of. */
export async function findersOf(
  { loader }: AgentContext,
  kind: Invention["kind"],
  ...names: string[]
): Promise<string> {
  const wanted = kind === "address" ? "email address of a person by name" : names.join(" ");
  return (await loader()).lookups(`search or find ${wanted.replace(/[-_]/g, " ")}`);
}

const DAY_IN_WORDS =
  /^(?:today|tomorrow|yesterday|(?:(?:next|last|this) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:next|last|this) (?:week|month|year))\b/i;
const WANTS_DIGITS = /yyyy-mm-dd|"format":"date(?:-time)?"/i;

/** A parameter that asks for a date in digits, and was given one such as "tomorrow". */
function dateInWords({ tool, arguments: values }: Omit<Call, "needsApproval">): string | undefined {
  const { properties } = tool.inputSchema;
  if (!isObject(properties)) return undefined;
  return Object.keys(values).find((name) => {
    const value = values[name];
    const words = typeof value === "string" && DAY_IN_WORDS.exec(value)?.[0];
    if (!words) return false;
    const schema = JSON.stringify(properties[name] ?? {});
    return WANTS_DIGITS.test(schema) && !schema.toLowerCase().includes(words.toLowerCase());
  });
}
