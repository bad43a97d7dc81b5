import { dumps, repr } from "./python-text.ts";
import type { Message, Tool } from "./request.ts";

// Why not node-llama-cpp's chat wrappers: for SmolLM3 they write tools as TypeScript, without
// `required` or `pattern`, and calls as `||call: f(...)`. The model was trained on neither.

export const OPEN = "<tool_call>";
export const CLOSE = "</tool_call>";

/** How a model is told of tools, and how it calls them. */
export interface ToolFormat {
  /** For the chat template. */
  variables(messages: Message[], tools: Tool[]): Record<string, unknown>;
  /** GBNF for one or more of the rule `call`, with `gap` for white space. */
  calls: string;
}

/** Qwen's: the template writes the tools, and each call has its own tags. */
const TEMPLATE_FORMAT: ToolFormat = {
  variables: (messages, tools) => (tools.length > 0 ? { messages, tools } : { messages }),
  calls: `("${OPEN}" gap call gap "${CLOSE}" gap)+`,
};

/**
 * SmolLM3's: calls are as Qwen's, but the template prints each tool with a filter that only
 * Python's Jinja has for objects, and it has no place for calls and results but a message's text.
 */
const PRINTED_FORMAT: ToolFormat = {
  variables: (messages, tools) => ({
    messages: withToolUseInText(withOneSystemMessage(messages)),
    xml_tools: tools.map(repr),
  }),
  calls: TEMPLATE_FORMAT.calls,
};

/** That of SmolLM2's model card: the tools are in the system prompt, and the calls in one list. */
const LIST_FORMAT: ToolFormat = {
  variables: (messages, tools) => ({ messages: withTools(asText(messages), tools) }),
  calls: `"${OPEN}[" gap call ("," gap call)* gap "]${CLOSE}"`,
};

export function toolFormatOf(template: string): ToolFormat {
  // Some templates have the same tags around calls that are not JSON.
  const known = template.includes(OPEN) && /"arguments\\?"/.test(template);
  if (!known) return LIST_FORMAT;
  return template.includes("xml_tools") ? PRINTED_FORMAT : TEMPLATE_FORMAT;
}

/** The template drops any system message but the first, so the user gets to say a later one. */
function withOneSystemMessage(messages: Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (message.role !== "system" || !last) turns.push(message);
    else if (last.role !== "system") turns.push({ ...message, role: "user" });
    else turns[0] = { ...last, content: `${last.content}\n\n${message.content}` };
  }
  return turns;
}

/**
 * Without its tags, the model takes a result for something that the user said. Nothing else ties a
 * result to its call, so one turn's results are put together, in the order of the calls.
 */
function withToolUseInText(messages: Message[]): Message[] {
  const turns: Message[] = [];
  let ids: (string | undefined)[] = [];
  let results: Message[] = [];
  for (const [at, message] of messages.entries()) {
    const { role, content, tool_calls } = message;
    if (role === "tool") {
      results.push(message);
      if (messages[at + 1]?.role === "tool") continue;
      results.sort((a, b) => ids.indexOf(a.tool_call_id) - ids.indexOf(b.tool_call_id));
      const tagged = results.map((one) => `<tool_response>\n${one.content}\n</tool_response>`);
      turns.push({ role, content: tagged.join("\n") });
      results = [];
    } else if (tool_calls) {
      ids = tool_calls.map((call) => call.id);
      const tagged = tool_calls.map((call) => `${OPEN}\n${dumps(call.function)}\n${CLOSE}`);
      turns.push({ role, content: [content.trimEnd(), ...tagged].filter(Boolean).join("\n") });
    } else {
      turns.push(message);
    }
  }
  return turns;
}

const HOW_TO_CALL = `You can call functions. To call some, reply in exactly this format, with no other text:
${OPEN}[{"name": "function_name", "arguments": {"argument_name": "value"}}]${CLOSE}

You have access to the following tools:`;

const BEFORE_RESULTS = "These calls were already made:";
const AFTER_RESULTS =
  "If these results hold the answer, say it in plain text. If not, make the next call.";

/** The tools come last, so that the prefix cache holds all before one that is added. */
function withTools(messages: Message[], tools: Tool[]): Message[] {
  if (tools.length === 0) return messages;
  const listing = `${HOW_TO_CALL}\n<tools>${dumps(tools)}</tools>`;
  const [first, ...rest] = messages;
  return first?.role === "system"
    ? [{ role: "system", content: `${first.content}\n\n${listing}` }, ...rest]
    : [{ role: "system", content: listing }, ...messages];
}

/**
 * The format has no place for results, and SmolLM2 goes on calling for ever once it sees a call in
 * a turn of its own. So calls and their results are listed in the user's message that led to them.
 */
function asText(messages: Message[]): Message[] {
  const turns: Message[] = [];
  const calls = new Map<string | undefined, string>();
  let lines: string[] = [];
  for (const [at, message] of messages.entries()) {
    const { role, content, tool_calls = [], tool_call_id } = message;
    if (!isToolUse(message)) {
      turns.push({ role, content });
      continue;
    }
    for (const call of tool_calls) calls.set(call.id, spelled(call.function));
    if (role === "tool") lines.push(`${calls.get(tool_call_id) ?? "A call"} returned: ${content}`);
    else if (content) lines.push(content);
    if (isToolUse(messages[at + 1])) continue;
    const asked = turns.at(-1)?.role === "user" ? `${turns.pop()?.content}\n\n` : "";
    const made = `${BEFORE_RESULTS}\n${lines.join("\n")}\n\n${AFTER_RESULTS}`;
    turns.push({ role: "user", content: asked + made });
    lines = [];
  }
  return turns;
}

const isToolUse = (message?: Message) => message?.role === "tool" || !!message?.tool_calls;

function spelled(call: { name: string; arguments: object }): string {
  const values = Object.entries(call.arguments).map(([name, value]) => `${name}=${dumps(value)}`);
  return `${call.name}(${values.join(", ")})`;
}
