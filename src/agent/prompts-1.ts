import type { ToolAgent } from "../api/agents.ts";
import { LIMITS } from "../api/limits.ts";
import type { Variable } from "../api/runs.ts";
import { paragraphs } from "../api/text.ts";
import { LOADER_WORDS } from "../loader/text/wording.ts";
import type { Message } from "../models/chat.ts";
import { CALL_WORDS } from "../runs/effects/call-words.ts";
import { FILE_WORDS } from "../runs/files/wording.ts";
import { OUTPUT_WORDS } from "../runs/output/wording.ts";
import { SITUATION_WORDS } from "../runs/situation/wording.ts";
import { PAST_WORDS } from "../runs/views/change-text.ts";
import { USER_WORDS } from "./built-ins/wording.ts";
import {
  block,
  FENCE,
  type PaperLoading,
  withExamples,
  withMatch,
  withTask,
} from "./examples-1.ts";
import { LIBRARY_WORDS } from "./library/wording.ts";
import { REPLY_WORDS } from "./reading/wording.ts";

const CODE_LOADING = {
  tools: `1. Open a server from the list below, to see its tool names:
${block('load_server("weather")')}
2. Load the tools that you need, to see how to call them:
${block('load_tools("weather", ["get_forecast"])')}
3. Call them, and print what you need to see:`,
  servers: `1. Open a server from the list below, to see how to call its tools:
${block('load_server("weather")')}
2. Call them, and print what you need to see:`,
  eager: "Call the tools listed below, and print what you need to see:",
};

const code = (
  agent: ToolAgent,
) => `You do tasks by writing Python that calls tools. Reply with one ${FENCE}python block, then stop: its output comes back in the next message.

${CODE_LOADING[agent.loading as PaperLoading]}
${block('day = weather.get_forecast(city="Oslo")\nprint(day)')}

When you know the answer, reply with it in plain text and no code, or call final_answer(value).

- Variables last from one block to the next. Keep large results in variables, and print only a part.
- Files, the network and all data are reached only through tools. Never make up a result.
- search_tools("a few words") finds tools on any server.
- A tool that fails raises ToolError.`;

const JSON_LOADING = {
  tools:
    " Call load_server to see the names of a server's tools, and load_tools to make some of them callable. search_tools finds tools on any server.",
  servers:
    " Call load_server to make a server's tools callable. search_tools finds tools on any server.",
  eager: "",
};

const json = (agent: ToolAgent) =>
  `You do tasks by calling tools.${JSON_LOADING[agent.loading as PaperLoading]} Never make up a result. When you know the answer, reply with it in plain text.`;

// What differs most often comes last, so that an endpoint's prefix cache holds the rest.
function system(agent: ToolAgent, { index }: { index: string }): Message[] {
  const last = [agent.instructions, `Servers:\n${index}`];
  if (agent.examples && agent.calling === "code") return withExamples(agent, paragraphs(...last));
  const how = agent.calling === "code" ? code(agent) : json(agent);
  return [{ role: "system", content: paragraphs(how, ...last) }];
}

const stillThere = (variables: Variable[]) =>
  variables.length > 0 &&
  `These variables are still there: ${variables.map(({ name, type }) => `${name} (${type})`).join(", ")}.`;

export const ESCALATION_WORDS = {
  description: "Hands the task to a stronger model. Call it if you cannot do the task.",
  givingUp: "I am stuck.",
  takeOver: (calls: string, variables: Variable[]) =>
    paragraphs(
      "The replies to this task so far came from a smaller model, which got stuck. You take over now. Do not trust what it said or computed: go by the task and the tools' results. Finish the task, and do not repeat a change that was made already.",
      calls || "It has changed nothing.",
      stillThere(variables),
    ),
  noneLarger: "There is no stronger model. Do the task, or say why it cannot be done.",
};

export const PROMPTS_1 = {
  escalation: ESCALATION_WORDS,
  loader: LOADER_WORDS,
  replies: REPLY_WORDS,
  past: PAST_WORDS,
  calls: CALL_WORDS,
  library: LIBRARY_WORDS,
  files: FILE_WORDS,
  user: USER_WORDS,
  situation: SITUATION_WORDS,
  output: OUTPUT_WORDS,
  system,
  laterTask: (task: string) => task,
  taskWithMatch: withMatch,
  taskWithServers: (task: string, index: string) =>
    `${task}\n\nMore servers that may help:\n${index}`,
  observation(agent: ToolAgent, output: string, task: string) {
    const text = output ? `Output:\n${output}` : "The code ran, and printed nothing.";
    return agent.examples ? withTask(text, task) : text;
  },
  cutReply: "Your reply was cut off at the length limit, so nothing was run. Write a shorter one.",
  emptyReply: "Your reply was empty. Take the next step, or give the answer.",
  repeated: (failed: boolean) =>
    failed
      ? "The same code failed twice. Change the tool or its arguments."
      : "The same code ran twice. If the answer is in its output, say it in plain words.",
  lastTurn: "You have one reply left. Give your final answer now.",
  interruptedCall: "The run was stopped. This call may or may not have taken effect.",
  stopped: "The run was stopped.",
  stoppedCell: "The run was stopped in the middle of this code. Its variables were not kept.",
  unsentCall: "The run was stopped before this call was made.",
  changedAgain:
    "Warning: you had made the same calls before, and they have now been sent twice. Do not make them again. Take a different step, or give the answer.",
  tooManyCalls: `One block may make ${LIMITS.callsPerCell} tool calls. Go on in the next block.`,
  diverged:
    "This code was interrupted and could not be resumed, since it did something else the second time. Its variables were not kept.",
  tooManyActions: `This code was stopped: one block may make ${LIMITS.callsPerCell} tool calls. Its variables were not kept.`,
  compacted: (earlier: { input: string; output: string }[], variables: Variable[], calls: string) =>
    [
      "Earlier messages were removed to make room.",
      ...earlier.map(({ input, output }) => `Earlier task: ${input}\nYour answer: ${output}`),
      calls,
      stillThere(variables),
      "The task now:",
    ]
      .filter(Boolean)
      .join("\n"),
};
