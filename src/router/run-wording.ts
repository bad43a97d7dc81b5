import type { Event } from "../api/events.ts";
import type { JsonObject } from "../api/json.ts";
import type { Run } from "../api/runs.ts";
import { clipMiddle, visible } from "../api/text.ts";
import type { Wait } from "../api/waits.ts";

const SHOWN_CHARACTERS = 4000;
const SHOWN_WAITS = 5;
/** A text is never clipped to less, so that ids, addresses and amounts stay whole. */
const SHORTEST_TEXT = 250;

/** What an event tells a person who watches, as Markdown. Most tell nothing. */
export function progressOf(event: Event): string | undefined {
  switch (event.type) {
    case "model.replied":
      return event.reasoning && clipMiddle(event.reasoning, SHOWN_CHARACTERS);
    case "cell.started":
      return fenced(event.code, "python");
    case "cell.finished":
      return event.output && fenced(event.output, "text");
    case "tool.called":
      return `Calling ${event.server}/${event.tool}.`;
    case "step.started":
      return `Step ${event.step} goes to ${event.agent ?? event.model}.`;
    case "step.failed":
      return `Step ${event.step} failed: ${event.error.message}`;
    case "step.finished":
      return event.error ? undefined : `Step ${event.step} is done.`;
    default:
      return undefined;
  }
}

/** Why a run that has not ended cannot go on, and what a person can do about it. */
export function holdUpOf(run: Run, origin: string): string {
  const consoleAt = `Baton's console at <${origin}/#/sessions/${run.session}>`;
  if (run.status === "queued") {
    return `This has not begun, since an earlier run in its session waits for a person, who can answer or cancel that run in ${consoleAt}.`;
  }
  const waits = run.waiting_for.slice(0, SHOWN_WAITS);
  const more = run.waiting_for.length - waits.length;
  const resume = `POST ${origin}/v1/sessions/${run.session}/runs/${run.id}/resume`;
  const answer = waits[0]?.kind === "question" ? { reply: "..." } : { approve: true };
  const body = JSON.stringify({ id: waits[0]?.id, ...answer });
  return [
    ...waits.map(describeWait),
    ...(more > 0 ? [`There are ${more} more.`] : []),
    `A person can answer in ${consoleAt}, or with a key:`,
    fenced(`${resume}\n${body}`, "text"),
  ].join("\n\n");
}

/**
 * A call's arguments within `limit`, or undefined if they do not fit. Only long texts are clipped,
 * each by itself, so that one cannot push an amount out of sight.
 */
export function argumentsWithin(values: JsonObject, limit: number, indent = 0): string | undefined {
  for (let longest = limit; longest >= SHORTEST_TEXT; longest = Math.floor(longest / 2)) {
    const clip = (_: string, part: unknown) =>
      typeof part === "string" ? clipMiddle(part, longest) : part;
    const shown = visible(JSON.stringify(values, clip, indent));
    if (shown.length <= limit) return shown;
  }
  return undefined;
}

function describeWait(wait: Wait): string {
  switch (wait.kind) {
    case "approval": {
      const needs = `A call to ${wait.server}/${wait.tool} needs approval (${wait.id})`;
      const shown = argumentsWithin(wait.arguments, SHOWN_CHARACTERS);
      return shown
        ? `${needs}:\n${fenced(shown, "json")}`
        : `${needs}. Its arguments are too many to show here.`;
    }
    case "elicitation":
      return `${wait.server}/${wait.tool} has a question (${wait.id}):\n${fenced([wait.message, wait.url ?? []].flat().join("\n"), "text")}`;
    case "question":
      return `The agent has a question (${wait.id}):\n${fenced(wait.question, "text")}`;
    case "authorization":
      return `To go on, connect your account on ${wait.server} (${wait.id}): <${wait.url}>`;
    case "reply":
      return `The run waits for its trainer's reply (${wait.id}).`;
  }
}

/** The fence is longer than any in the text, so the text cannot close it. */
function fenced(text: string, language: string): string {
  const shown = clipMiddle(text.trimEnd(), SHOWN_CHARACTERS);
  const longest = Math.max(2, ...(shown.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${shown}\n${fence}`;
}
