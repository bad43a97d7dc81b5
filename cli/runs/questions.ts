import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json, JsonObject, ResumeRequest, Wait } from "../../client/index.ts";
import { GESTURE_MS, layOutArguments, typedNumber } from "../../client/text.ts";
import { visible } from "../../src/api/text.ts";
import { harmless, indent, tell } from "../terminal.ts";

const CTRL_C = 3;

export interface AnswerOptions {
  approve?: boolean;
  deny?: boolean;
  /** For the first question that the agent asks. */
  reply?: string;
}

/** Nothing is clipped or hidden, since this is what the user agrees to. */
export function describeWait(wait: Wait): string {
  if (wait.kind === "reply") return "The run waits for its caller to reply as the model.";
  if (wait.kind === "question")
    return `${wait.worker ?? "The agent"} asks:\n${indent(wait.question)}`;
  if (wait.kind === "authorization") {
    return `The run goes on once its user has connected ${visible(wait.server)}:\n${indent(wait.url)}`;
  }
  const tool = `${wait.server}/${wait.tool}${wait.worker ? ` (for ${wait.worker})` : ""}`;
  if (wait.kind === "elicitation") {
    return `${tool} asks:\n${indent([wait.message, wait.url ?? ""].join("\n"))}`;
  }
  const { texts, outline } = layOutArguments(JSON.stringify(wait.arguments, null, 2));
  const long = texts.map(({ title, text }) => `${title}:\n${indent(text)}\n`);
  return `${long.join("")}${visible(tool)} needs approval:\n${indent(outline)}`;
}

/** The answer that the options or the user give, or nothing if nobody can be asked. */
export async function answerTo(
  wait: Wait,
  options: AnswerOptions,
): Promise<ResumeRequest | undefined> {
  const { id } = wait;
  tell(describeWait(wait), "yellow");
  if (wait.kind === "reply") return undefined;
  if (wait.kind === "question" && options.reply !== undefined) {
    const { reply } = options;
    options.reply = undefined;
    return { id, reply };
  }
  if (options.deny) return { id, approve: false };
  if (options.approve && wait.kind === "approval") return { id, approve: true };
  if (!process.stdin.isTTY) return undefined;

  await dropTypeAhead();
  if (wait.kind === "question") {
    const reply = await ask("Your reply: ");
    return reply === undefined ? undefined : { id, reply };
  }
  const question = wait.kind === "approval" ? "Approve?" : "Go on?";
  const choice = await ask(`${question} [y/N] `);
  if (choice === undefined) return undefined;
  if (!isYes(choice)) return { id, approve: false };
  if (wait.kind !== "elicitation" || !wait.schema) return { id, approve: true };
  const content = await fillForm(wait.schema);
  return content && { id, approve: true, content };
}

async function fillForm(schema: JsonObject): Promise<JsonObject | undefined> {
  const filled: [string, Json][] = [];
  for (const [name, field] of Object.entries(Object(schema.properties))) {
    const { type, title = name, description, enum: choices } = Object(field);
    const hint = [description, Array.isArray(choices) && choices.join(", ")].filter(Boolean);
    const text = await ask(`${title}${hint.length > 0 ? ` (${hint.join("; ")})` : ""}: `);
    if (text === undefined) return undefined;
    if (text !== "") filled.push([name, parseAs(type, text)]);
  }
  return Object.fromEntries(filled);
}

/** What does not fit its type stays text, which Baton then refuses by name. */
function parseAs(type: unknown, text: string): Json {
  if (type === "boolean") return isYes(text) || (/^(no?|false)$/i.test(text) ? false : text);
  if (type === "array") return text.split(",").map((item) => item.trim());
  return type === "number" || type === "integer" ? typedNumber(text) : text;
}

function isYes(text: string): boolean {
  return /^(y|yes|true)$/i.test(text);
}

/** What was typed before a question could be read is no answer to it. */
async function dropTypeAhead(): Promise<void> {
  const { stdin } = process;
  // Raw mode also hands over half a line, but makes Ctrl-C a character.
  const drop = (keys: Buffer) => keys.includes(CTRL_C) && process.kill(process.pid, "SIGINT");
  stdin.setRawMode(true).on("data", drop).resume();
  await sleep(GESTURE_MS);
  stdin.off("data", drop).pause().setRawMode(false);
}

/** One line from the user, or nothing at the end of their input. */
async function ask(question: string): Promise<string | undefined> {
  // The terminal itself edits the line, and so Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(harmless(question));
  for await (const line of lines) {
    lines.close();
    return line.trim();
  }
  return undefined;
}
