import type { Conductor } from "../api/agents.ts";
import { paragraphs } from "../api/text.ts";
import type { TextMessage } from "../api/workflow-events.ts";
import { FILE_WORDS } from "../runs/files/wording.ts";
import { OUTPUT_WORDS } from "../runs/output/wording.ts";
import { SITUATION_WORDS } from "../runs/situation/wording.ts";
import { PAST_WORDS } from "../runs/views/change-text.ts";
import type { PastTask } from "../runs/views/history.ts";
import type { Worker } from "./pool.ts";
import type { Briefing, PlanErrors, Prompts, Question } from "./prompts.ts";
import { SYNTAX_WORDS } from "./syntax-words.ts";

const PLANNER = `You plan how workers will answer a question. Never answer it yourself. Write one line of reasoning, then three Python lists with one entry for each step:
- model_id: the number of the step's worker.
- subtasks: what that worker must do. Every worker sees the question.
- access_list: the earlier steps that it sees: [], ["all"], or their positions from 0.
The last step's reply is the answer.

Examples:

Question: Put "good night" into Dutch.
This is easy, so one step is enough.
model_id = [0]
subtasks = ["Give the translation."]
access_list = [[]]

Question: Write a notice that the pool is closed.
One worker drafts and another edits.
model_id = [1, 0]
subtasks = ["Draft the notice.", "Improve the draft and give the final text."]
access_list = [[], [0]]

Question: Why are my fern's leaves brown?
Two separate opinions are safer than one.
model_id = [0, 1, 0]
subtasks = ["Find the likely cause.", "Consider water and light.", "Weigh both and answer."]
access_list = [[], [], ["all"]]

Question: Who ruled Mali when Timbuktu grew famous?
A recalled fact should be checked.
model_id = [1, 1]
subtasks = ["Recall the ruler and the dates.", "Check this and give the final answer."]
access_list = [[], ["all"]]`;

const ROUTER = `You choose the one worker that will best answer a question. Never answer it yourself. Write one line of reasoning, then the worker's number in a Python list.

Example:

Question: Put "good night" into Dutch.
This needs a worker that knows languages.
model_id = [0]`;

function roster(pool: Worker[]): string {
  const lines = pool.map((worker, number) => {
    const name = "model" in worker ? `The model ${worker.model}.` : `The agent ${worker.agent}.`;
    return `${number}: ${worker.description?.replace(/\s+/g, " ") || name}`;
  });
  return `Your workers:\n${lines.join("\n")}`;
}

const earlierOf = ({ earlier }: Question) =>
  earlier.map(({ task, reply }) => `Earlier question: ${task}\nIts answer: ${reply}`);

const subtaskLine = (subtask: string) => `Your subtask: ${subtask || "Answer the question."}`;

const turnsOf = ({ task, reply }: PastTask): TextMessage[] => [
  { role: "user", content: task },
  { role: "assistant", content: reply },
];

/** The question shares a message with the first subtask, since some endpoints need turns to alternate. */
function forModel({ question, seen, subtask }: Briefing): TextMessage[] {
  const ask = (task: string, at: number) =>
    at === 0 ? paragraphs(question.text, task && subtaskLine(task)) : subtaskLine(task);
  return [
    ...question.earlier.flatMap(turnsOf),
    ...seen.flatMap(({ task, reply }, at) => turnsOf({ task: ask(task, at), reply })),
    { role: "user", content: ask(subtask, seen.length) },
  ];
}

const forAgent = ({ question, seen, subtask }: Briefing) =>
  paragraphs(
    ...earlierOf(question),
    question.earlier.length > 0 ? `Question: ${question.text}` : question.text,
    ...seen.map(
      ({ task, reply }) => `Done already: ${task || "A first answer."}\nResult: ${reply}`,
    ),
    subtask && subtaskLine(subtask),
  );

const planErrors: PlanErrors = {
  cut: "The reply was cut off at the length limit. Reason more briefly.",
  tooLong: (characters) =>
    `The reply is longer than ${characters} characters. Reason more briefly.`,
  missing: (list) => `${list} is missing. Write it as ${list} = [...].`,
  unreadable: (list, fault) => `${list} cannot be read: ${fault}.`,
  syntax: SYNTAX_WORDS,
  notList: (list, shown) => `${list} must be a list, not ${shown}.`,
  unequal: (workers, subtasks, access) =>
    `The lists must have the same length, one entry for each step, but model_id has ${workers}, subtasks ${subtasks} and access_list ${access}.`,
  tooManySteps: (steps, most) => `The plan has too many steps: ${steps}. Use at most ${most}.`,
  empty: "The lists are empty. Plan at least one step.",
  notOneWorker: (chosen) => `model_id must hold one worker, but it has ${chosen}.`,
  unknownWorker: (shown, workers) =>
    `model_id names the unknown worker ${shown}. Use ${workers === 1 ? "the number 0" : `numbers from 0 to ${workers - 1}`}.`,
  badSubtask: (step, shown) => `subtasks[${step}] must be a string, not ${shown}.`,
  badAccess: (step, shown) =>
    `access_list[${step}] must be [], ["all"] or a list of earlier steps, not ${shown}.`,
  notEarlier: (step, named) =>
    `access_list[${step}] names step ${named}, which is not an earlier step. ${step === 0 ? "The first step's entry is []" : "Steps count from 0"}.`,
};

export const PROMPTS_1: Prompts = {
  past: PAST_WORDS,
  planErrors,
  // The pool can differ with every run, so it comes last, and a prefix cache holds the rest.
  planner: (agent: Conductor, pool) =>
    paragraphs(
      PLANNER,
      agent.instructions,
      `Most steps in a plan: ${agent.max_steps}`,
      roster(pool),
    ),
  router: (agent, pool) => paragraphs(ROUTER, agent.instructions, roster(pool)),
  question: (question) => paragraphs(...earlierOf(question), `Question: ${question.text}`),
  repair: (cause) => `That plan cannot be run. ${cause} Write it again in full, in the form shown.`,
  review: (answer) => `The plan gave this answer:

${answer}

If it is right, accept it with three empty lists:
model_id = []
subtasks = []
access_list = []
If not, write a new plan. In it, ["all"] also shows this answer.`,
  forModel,
  forAgent,
  situation: SITUATION_WORDS,
  output: OUTPUT_WORDS,
  files: FILE_WORDS,
  noReply: "(This step failed, so it has no reply.)",
  noTools:
    "The worker with the tools failed before it finished. You cannot call tools, so claim no action that is not shown here, and say what is left undone.",
  cutNote: "(This reply was cut off at the length limit.)",
  previousAnswer: "Give a first answer to the question.",
  critique: "Check that answer step by step, and name any mistake in it.",
  revise: "Give the final answer to the question, with any mistake put right.",
  aggregate:
    "Some of those answers may be wrong. Weigh them, and give the best final answer to the question.",
  stateAnswer:
    'Answer the question. If the answer is short, and no other form is asked for, end with "The answer is" and the answer alone.',
};
