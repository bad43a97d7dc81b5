import { BatonError } from "../../api/errors.ts";
import type { JsonObject } from "../../api/json.ts";
import type { ChatMessage, ChatRequest } from "../../api/openai.ts";
import { checkOutputSchema } from "../../runs/output/typed-output.ts";

const SPEAKERS = { user: "User", assistant: "Assistant", tool: "Tool", function: "Tool" };
const COLLECT = /^["`]?continue (run_[0-9a-f]{32})["`]?$/i;
const NOTICE_END = /`continue (run_[0-9a-f]{32})` for the answer\.$/;
const QUESTION_END = /\(Your next message is the reply to (run_[0-9a-f]{32}) (wait_\d+)\.\)$/;

const isInstruction = ({ role }: ChatMessage) => role === "system" || role === "developer";

/** The last words of a reply that has no answer yet. */
export function howToCollect(run: string): string {
  return `After that, send \`continue ${run}\` for the answer.`;
}

/** The last words of a question. They name its wait, so a repeated request answers no later one. */
export function howToReply(run: string, wait: string): string {
  return `(Your next message is the reply to ${run} ${wait}.)`;
}

/** The user's last message, if it follows a question of the agent's. */
export function replyIn({ messages }: ChatRequest) {
  const [before, last] = [undefined, ...messages.filter((each) => !isInstruction(each))].slice(-2);
  const asked = before?.role === "assistant" && QUESTION_END.exec(contentOf(before).trim());
  const [, run, wait] = asked || [];
  return run && wait ? { run, wait, reply: taskOf(last) } : undefined;
}

/**
 * The run that the user comes back for. Any reply to a notice counts: as a new task, "done, go
 * on" would have the agent do everything a second time.
 */
export function runToCollect({ messages }: ChatRequest): string | undefined {
  const [before, last] = [undefined, ...messages.filter((each) => !isInstruction(each))].slice(-2);
  const named = last?.role === "user" && COLLECT.exec(contentOf(last).trim());
  const noticed = before?.role === "assistant" && NOTICE_END.exec(contentOf(before).trim());
  return (named || noticed || [])[1]?.toLowerCase();
}

/** A run's input. A session that `remembers` has the conversation already. */
export function inputOf(request: ChatRequest, remembers: boolean): string {
  const earlier = request.messages.filter((message) => !isInstruction(message));
  const task = taskOf(earlier.pop());
  const instructions = request.messages.filter(isInstruction).map(contentOf);
  const background = remembers
    ? []
    : [
        ...section("Instructions for this conversation:", instructions),
        ...section("The conversation so far:", earlier.map(turnOf)),
      ];
  const asked = background.length > 0 ? section("The user's new message:", [task]) : [task];
  return [...background, ...asked].join("\n\n");
}

function taskOf(message: ChatMessage | undefined): string {
  if (message?.role !== "user") throw invalid('end with a message whose role is "user"');
  const other = Array.isArray(message.content) && message.content.find(isNotText);
  if (other)
    throw invalid(
      `an agent takes text, images and files; leave out the part of type "${other.type}"`,
    );
  const task = contentOf(message);
  if (task.trim() === "") throw invalid("the last message is empty; say what the agent should do");
  return task;
}

function isNotText(part: { text?: string }): boolean {
  return part.text === undefined;
}

/** An app keeps a refused picture in its history, and that must not end the conversation. */
function contentOf({ content }: ChatMessage): string {
  if (!Array.isArray(content)) return content ?? "";
  return content.map((part) => part.text ?? `[${part.type}, left out]`).join("\n");
}

function turnOf(message: ChatMessage): string {
  const content = contentOf(message);
  return content && `${SPEAKERS[message.role as keyof typeof SPEAKERS]}: ${content}`;
}

function section(title: string, texts: string[]): string[] {
  const body = texts.filter((text) => text.trim() !== "").join("\n\n");
  return body ? [`${title}\n${body}`] : [];
}

/** The run's `output_schema`, if the request asks for JSON. */
export function schemaOf({ response_format: format }: ChatRequest): JsonObject | undefined {
  if (!format || format.type === "text") return undefined;
  if (format.type === "json_object") return { type: "object" };
  const field = "response_format.json_schema.schema";
  const schema = format.json_schema?.schema;
  if (!schema) {
    const fault = 'this is missing; put the schema there, or use the type "json_object"';
    throw new BatonError("invalid_request", `${field}: ${fault}.`);
  }
  checkOutputSchema(schema, field);
  return schema;
}

function invalid(fault: string): BatonError {
  return new BatonError("invalid_request", `messages: ${fault}.`);
}
