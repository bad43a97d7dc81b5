import type { ToolAgent } from "../api/agents.ts";
import { clipMiddle, paragraphs } from "../api/text.ts";
import type { Message } from "../models/chat.ts";
import { FENCE } from "./examples-1.ts";
import { CLOSING, EXAMPLES, toolList } from "./examples-2.ts";
import type { CheckWords, Opening, Prompts } from "./prompts.ts";
import { PROMPTS_1 } from "./prompts-1.ts";

const TASK_CHARACTERS = 300;

const SHOWING_CODE = `To show code to the user without running it, fence it as ${FENCE}py-example.`;

const CODE = `You do tasks by calling tools from Python. Reply with one ${FENCE}python block and nothing else. Its output comes back. When the task is done, answer briefly in plain text.
- The tools are already defined. Make one call for each thing that the task asks, and print the results.
- Never guess what a result holds. Print it, and use it in your next reply.
- Take values from the task or from a result. Never make up an id, an address or a result, and never repeat a call.
- If no tool fits the task, call none, and say so.
- Variables last. There is no open(), no network and no packages: use a tool for every file.
- final_answer(value) answers with any value. ${SHOWING_CODE}`;

const JSON_CALLS = `You do tasks by calling tools. Make one call for each thing that the task asks. Take values from the task or from a result, and never make up an id, an address or a result. If no tool fits the task, call none, and say so. When the task is done, answer briefly in plain text.`;

const SEARCH = `search_tools(query: str)
  # Finds more tools by what they do, if none above fits.`;

const todayIs = PROMPTS_1.situation.today;

// What differs most often comes last, so that an endpoint's prefix cache holds the rest.
function system(agent: ToolAgent, { index, today, offer }: Opening): Message[] {
  const instructions = paragraphs(agent.instructions, todayIs(today));
  if (!offer) {
    const showing = agent.calling === "code" ? SHOWING_CODE : undefined;
    return PROMPTS_1.system(
      { ...agent, instructions: paragraphs(showing, instructions) },
      { index },
    );
  }
  const servers = index && `Servers, which load_server opens:\n${index}`;
  if (agent.calling === "json") {
    return [{ role: "system", content: paragraphs(JSON_CALLS, instructions, servers) }];
  }
  const rules: Message = { role: "system", content: paragraphs(CODE, instructions) };
  if (offer.complete && offer.tools.length === 0) return [rules];
  const tools = toolList([offer.signatures, !offer.complete && SEARCH].filter(Boolean).join("\n"));
  const real = paragraphs("The examples are over, and their tools are gone.", servers, tools);
  return [rules, ...EXAMPLES, { role: "user", content: real }, ...CLOSING];
}

const CHECKS: CheckWords = {
  returned: (tool, value) => `${tool} returned ${value}`,
  looksLikeError: (tool, value) => `Warning: ${tool} seems to have FAILED. It returned ${value}`,
  notSentAgain: (tools) =>
    `You had already made that call to ${tools.join(", ")}. It was not made again, and gave its earlier result. (To really do it twice, make both calls in one reply.)`,
  invented: ({ parameter, value, kind }, finders) =>
    `The call was not made: you made up ${parameter}=${JSON.stringify(value)}. ${
      finders ? `Look up the real ${kind} first:\n${finders}` : `Ask the user for the real ${kind}.`
    }`,
  foundNothing: ({ value }, finders) =>
    `That found nothing because you made up ${JSON.stringify(value)}. Look up the real address first:\n${finders}`,
  needsDate: (parameter, today) =>
    `The call was not made: ${JSON.stringify(parameter)} takes a date as YYYY-MM-DD. ${todayIs(today)}`,
  lookUp: (finders) => `Look it up first:\n${finders}`,
  tryAgain: (task) =>
    `The task: ${clipMiddle(task, TASK_CHARACTERS)}\nReply with a corrected Python block, unless you can answer it now.`,
  onlyIntended: "Do it now: reply with the tool call itself.",
  unfoundedClaim: (claim) =>
    `You wrote ${JSON.stringify(claim)}, but no tool call has done that. If it is still to be done, call the tool now. If not, answer again, and say only what is true.`,
  answeredTooSoon: (warnings) =>
    `${warnings.join("\n")}\nYour answer was written before this came back. Mend the call, or answer again.`,
  onlyDefined: `The code ran, and printed nothing. ${SHOWING_CODE}`,
  shownBefore: "(Shown above already.)",
};

/** Version 1 tells no date, unless the run has a `timezone`. */
export const DATED_PROMPTS_1: Prompts = {
  ...PROMPTS_1,
  system: (agent, opening) =>
    PROMPTS_1.system(
      { ...agent, instructions: paragraphs(agent.instructions, todayIs(opening.today)) },
      opening,
    ),
  laterTask: (task, { today }) => paragraphs(task, today && todayIs(today)),
};

export const PROMPTS_2: Prompts = {
  ...PROMPTS_1,
  system,
  laterTask: (task, { today, signatures }) =>
    paragraphs(
      task,
      today && todayIs(today),
      signatures && `More tools that may help:\n${signatures}`,
    ),
  observation: (agent, output, task) =>
    PROMPTS_1.observation(
      { ...agent, examples: agent.examples && agent.loading !== "search" },
      output,
      task,
    ),
  repeated: (failed) =>
    failed
      ? "The same code failed twice, so do not send it again. Print the values that it uses, or change the tool or its arguments."
      : "The same code ran twice, and will give nothing new. Take a different step, or say in plain words what you did and what came back.",
  checks: CHECKS,
};
