import type { Event, LiveEvent, Usage } from "../../client/index.ts";
import { clipEnd, clipMiddle, textOf } from "../../src/api/text.ts";
import { count, indent, showStatus, tell } from "../terminal.ts";

const BLOCK_CHARACTERS = 2000;
const LINE_CHARACTERS = 200;

/** Shows a run's events as they come, with the model's live text on one passing line. */
export function progress(): (event: LiveEvent) => void {
  let live = "";
  return (event) => {
    if (event.type === "model.delta") {
      live = (live + (event.reasoning ?? "") + event.text).slice(-LINE_CHARACTERS);
      return showStatus(live);
    }
    live = "";
    const text = describe(event);
    if (text) tell(text, styleOf(event));
  };
}

export function styleOf(event: Event): "red" | "cyan" | "dim" {
  if (("error" in event && event.error) || ("failed" in event && event.failed)) return "red";
  return event.type === "cell.started" ? "cyan" : "dim";
}

/** An event in words, if it is worth any. A run's input and output are left to the caller. */
export function describe(event: Event): string | undefined {
  switch (event.type) {
    case "cell.started":
      return block(event.code, "│ ");
    case "cell.finished":
      return event.output.trim() && block(event.output);
    case "tools.searched":
      return line(`searched for "${event.query}": ${count(event.matches.length, "tool")}`);
    case "server.loaded":
      return line(`loaded ${event.server}`);
    case "tools.loaded":
      return line(`loaded ${event.tools.join(", ")} of ${event.server}`);
    case "skill.called":
      return line(`skill ${event.name} ${event.preview ?? ""}`);
    case "tool.called":
      return line(`→ ${event.server}/${event.tool} ${event.preview}`);
    case "tool.returned":
      return line(`← ${event.server}/${event.tool} ${event.error?.message ?? event.preview ?? ""}`);
    case "tool.rejected":
      return line(`not sent: ${event.error.message}`);
    case "wait.ended":
      return event.answer.outcome === "replied" ? undefined : line(event.answer.outcome);
    case "run.escalated":
      return line(`stuck (${event.reason}): ${event.model} takes over`);
    case "model.retrying":
      return line(`trying again in ${Math.ceil(event.wait_ms / 1000)} s. ${event.error.message}`);
    case "model.fell_back":
      return line(`${event.endpoint} is down: asking ${event.next}`);
    case "context.compacted":
      return line(`shortened the conversation to ${count(event.tokens_after, "token")}`);
    case "workflow.planned":
      return event.steps
        .map(({ worker, subtask }, at) => line(`plan: step ${at}, worker ${worker}: ${subtask}`))
        .join("\n");
    case "workflow.rejected":
      return line(`no plan: ${event.error.message}`);
    case "step.started":
      return line(`→ step ${event.step}, by ${event.agent ?? event.model}`);
    case "step.failed":
      return line(`step ${event.step} failed: ${event.error.message}`);
    case "step.finished":
      if (event.agreed) return line(`step ${event.step} is skipped: the earlier steps agree`);
      return line(`← step ${event.step}: ${event.error?.message ?? textOf(event.output ?? "")}`);
    case "run.failed":
    case "run.cancelled":
      return `The run ${event.type === "run.failed" ? "failed" : "was cancelled"}: ${event.error.message}`;
    default:
      return undefined;
  }
}

export function describeUsage(usage: Usage): string {
  return [
    count(usage.model_calls, "model call"),
    count(usage.tool_calls, "tool call"),
    count(usage.input_tokens + usage.output_tokens, "token"),
    ...(usage.cost > 0 ? [`$${usage.cost.toFixed(4)}`] : []),
  ].join(", ");
}

function block(text: string, margin?: string): string {
  return indent(clipMiddle(text, BLOCK_CHARACTERS), margin);
}

function line(text: string): string {
  return `  ${clipEnd(text, LINE_CHARACTERS).replace(/\s+/g, " ").trimEnd()}`;
}
