import { randomUUID } from "node:crypto";
import { Template } from "@huggingface/jinja";
import type { LlamaModel, Token } from "node-llama-cpp";
import { CliError } from "../errors.ts";
import { strftime } from "./python-text.ts";
import type { Message, Tool } from "./request.ts";
import { type ToolFormat, toolFormatOf } from "./tool-format.ts";

const TOOL_TAG_START = /<(?=\/?tool_(?:call|response)>)/g;
/** SmolLM3's template obeys these anywhere in the system's message, and deletes them from it. */
const SWITCH_START = /\/(?=think|no_think|system_override)/g;

export interface PromptWriter {
  toolFormat: ToolFormat;
  write(messages: Message[], tools: Tool[]): Token[];
}

/**
 * Returns what turns messages into the tokens of a prompt, by the model's own chat template.
 * `now` fixes the time that a template prints.
 */
export function promptWriter(model: LlamaModel, now?: string): PromptWriter {
  const source = model.fileInfo.metadata.tokenizer.chat_template;
  if (!source) throw new CliError("it has no chat template; choose an instruct model");
  // The library lets only a template, not its caller, replace a built-in function.
  const template = new Template(`{% set strftime_now = format_time %}\n${source}`);
  const fixedTime = now === undefined ? undefined : asWritten(now);
  const toolFormat = toolFormatOf(source);
  const control = controlTokenPattern(model);
  const { bos, bosString, eosString, shouldPrependBosToken } = model.tokens;

  const write = (messages: Message[], tools: Tool[]) => {
    // A message that spells out a control token must stay text, or a tool's result could end its
    // turn and speak as the system. Such spellings are fenced off, and tokenized apart.
    const fence = randomUUID();
    const fenced = (text: string) => text.replace(control, `${fence}$&${fence}`);
    const fencedJson = <Value>(value: Value): Value => JSON.parse(fenced(JSON.stringify(value)));
    // This hides a word from the template, and is gone before the text is tokenized.
    const veil = randomUUID();
    const contentOf = ({ role, content }: Message) => {
      if (role === "system") return fenced(content).replace(SWITCH_START, `/${veil}`);
      // The tags for tools are tokens that llama.cpp finds even in plain text, unless cut in two.
      if (role === "tool") return fenced(content).replace(TOOL_TAG_START, `<${fence}${fence}`);
      return fenced(content);
    };
    const text = template.render({
      ...toolFormat.variables(
        messages.map((one) => ({
          ...fencedJson({ ...one, content: "" }),
          content: contentOf(one),
        })),
        fencedJson(tools),
      ),
      add_generation_prompt: true,
      // On a CPU, a reply that thinks first takes minutes.
      enable_thinking: false,
      format_time: (format: string) => strftime(fixedTime ?? localTime(), format),
      bos_token: bosString ?? "",
      eos_token: eosString ?? "",
    });
    const tokens = text
      .replaceAll(veil, "")
      .split(fence)
      .flatMap((piece, i) => model.tokenize(piece, i % 2 === 0));
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  };
  return { toolFormat, write };
}

/** The date and time that `iso` spells, whatever its zone, as a time in UTC. */
function asWritten(iso: string): Date {
  const [, day, time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:$|T(\d\d:\d\d))/.exec(iso) ?? [];
  const date = new Date(`${day}T${time}Z`);
  if (!Number.isNaN(date.getTime())) return date;
  throw new CliError(`now is "${iso}"; give a time such as 2026-01-31T09:00:00Z`);
}

/** What this machine's clock shows, as a time in UTC. */
function localTime(): Date {
  return new Date(Date.now() - new Date().getTimezoneOffset() * 60_000);
}

function controlTokenPattern(model: LlamaModel): RegExp {
  const spellings = [...model.iterateAllTokens()]
    .filter((token) => model.getTokenAttributes(token).control)
    .map((token) => model.detokenize([token], true).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
    .filter(Boolean);
  return new RegExp(spellings.join("|") || "(?!)", "g");
}
