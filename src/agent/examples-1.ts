import type { ToolAgent } from "../api/agents.ts";
import { clipMiddle } from "../api/text.ts";
import type { Message } from "../models/chat.ts";

/** The ways of loading that this version has. */
export type PaperLoading = Exclude<ToolAgent["loading"], "search">;

export const FENCE = "```";
export const block = (code: string): string => `${FENCE}python\n${code}\n${FENCE}`;

const SYSTEM = `You do tasks with tools, one small step at a time. Reply with one short Python block, and its output comes back. Variables last. Python here has no files and no network: all data comes from tools, and search_tools("a few words") finds them. When you know the answer, say it in one plain sentence.`;

const INDEX = `Servers:
- weather (2 tools): Forecasts for any city.
- library (4 tools): The books of a library, and its loans.`;

const WEATHER = { server: "weather", names: "get_alerts, get_forecast" };
const LIBRARY = { server: "library", names: "add_book, export_loans, read_page, search_books" };

const EXAMPLES = [
  {
    ...WEATHER,
    task: "How warm is it in Oslo?",
    need: "get the forecast",
    tool: "get_forecast",
    parameter: ["city", "Oslo"],
    steps: [["print(result)", "{'temp': 14, 'rain': False}"]],
    answer: "It is 14 degrees in Oslo.",
  },
  {
    ...LIBRARY,
    task: "How many of the loans in May were late?",
    need: "export the loans",
    tool: "export_loans",
    parameter: ["month", "May"],
    steps: [
      ['print(result["text"])', "id,days,state\n1,12,back\n2,40,late\n3,35,late"],
      [
        'import csv\nrows = list(csv.DictReader(result["text"].splitlines()))\nprint(sum(1 for row in rows if row["state"] == "late"))',
        "2",
      ],
    ],
    answer: "2 loans were late.",
  },
  {
    ...LIBRARY,
    task: "According to the page Rules, what does a lost card cost?",
    need: "read the page",
    tool: "read_page",
    parameter: ["title", "Rules"],
    steps: [['print(result["text"])', "Loans last 21 days.\nA lost card costs 3 euros."]],
    answer: "A lost card costs 3 euros.",
  },
];

/** Left to itself, such a model opens whichever server it read of last. */
export const withMatch = (task: string, server: string): string =>
  `${task}\n\nBest match: the server ${JSON.stringify(server)}`;

/** After a few turns such a model has lost sight of its task, so each output ends with it. */
export const withTask = (output: string, task: string): string =>
  `${output.trimEnd()}\n\nTake the next step, or answer if you can: ${clipMiddle(task, 300)}`;

const user = (content: string): Message => ({ role: "user", content });
const assistant = (content: string): Message => ({ role: "assistant", content });

/** The smallest models follow turns that they seem to have written, and not a description. */
export function withExamples({ loading }: ToolAgent, real: string): Message[] {
  return [
    { role: "system", content: SYSTEM },
    ...EXAMPLES.flatMap((example, at) => [
      user((at === 0 ? `${INDEX}\n\n` : "") + withMatch(example.task, example.server)),
      ...cellsOf(example, loading as PaperLoading).flatMap(([code = "", output], step) => [
        assistant((step === 0 ? `I need to ${example.need}.\n` : "") + block(code)),
        user(withTask(`Output:\n${output}`, example.task)),
      ]),
      assistant(example.answer),
    ]),
    user(`Those were examples, and their servers and variables are gone.\n\n${real}`),
    assistant("I will use only these servers. What is the task?"),
  ];
}

/** Each cell of an example, with its output. */
function cellsOf(example: (typeof EXAMPLES)[number], loading: PaperLoading): string[][] {
  const { server, names, tool, parameter, steps } = example;
  const [name, value] = parameter;
  const open = `load_server("${server}")`;
  const load = (what: string) => `load_tools("${server}", ["${what}"])`;
  const list = `The server "${server}" has these tools:\n${names}\nNext, load the tools you need, as in ${load("name")}`;
  const signature = `${server}.${tool}(${name}: str)\n  Example: ${server}.${tool}(${name}="...")`;
  const loads = {
    tools: [
      [open, list],
      [load(tool), signature],
    ],
    servers: [[open, signature]],
    eager: [],
  };
  const call = `result = ${server}.${tool}(${name}="${value}")\n`;
  const uses = steps.map(([code, output = ""], at) => [(at === 0 ? call : "") + code, output]);
  return [...loads[loading], ...uses];
}
