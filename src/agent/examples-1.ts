import type { ToolAgent } from "../api/agents.ts";
import { clipMiddle } from "../api/text.ts";
import type { Message } from "../models/chat.ts";

export const FENCE = "```";
export const block = (code: string): string => `${FENCE}python\n${code}\n${FENCE}`;

const SYSTEM = `You do tasks with tools, one small step at a time. Reply with one short Python block, and its output comes back. Variables last. Python here has no files and no network: all data comes from tools, and search_tools("a few words") finds them. When you know the answer, say it in one plain sentence.`;

const INDEX = `Servers:
- weather (2 tools): Forecasts for any city.
- library (3 tools): The books of a library, and its loans.`;

const EXAMPLES = [
  {
    task: "How warm is it in Oslo?",
    need: "a forecast",
    server: "weather",
    names: "get_alerts, get_forecast",
    tool: "get_forecast",
    signature: "(city: str)",
    steps: [
      ['result = weather.get_forecast(city="Oslo")\nprint(result)', "{'temp': 14, 'rain': False}"],
    ],
    answer: "It is 14 degrees in Oslo.",
  },
  {
    task: "How many of the loans in May were late?",
    need: "the list of loans",
    server: "library",
    names: "add_book, export_loans, find_book",
    tool: "export_loans",
    signature: "(month: str)",
    steps: [
      [
        'result = library.export_loans(month="May")\nprint(result)',
        "{'text': 'id,days,state\\n1,12,back\\n2,40,late\\n3,35,late\\n'}",
      ],
      [
        'import csv\nrows = list(csv.DictReader(result["text"].splitlines()))\nprint(sum(1 for row in rows if row["state"] == "late"))',
        "2",
      ],
    ],
    answer: "2 loans were late.",
  },
];

/** Left to itself, such a model opens whichever server it read of last. */
export const withMatch = (task: string, server: string): string =>
  `${task}\n\nBest match: the server ${JSON.stringify(server)}`;

/** After a few turns such a model has lost sight of its task, so each output ends with it. */
export const withTask = (output: string, task: string): string =>
  `${output.trimEnd()}\n\nTask: ${clipMiddle(task, 300)}`;

const user = (content: string): Message => ({ role: "user", content });
const assistant = (content: string): Message => ({ role: "assistant", content });

/** The smallest models follow turns that they seem to have written, and not a description. */
export function withExamples({ loading }: ToolAgent, real: string): Message[] {
  const turns = EXAMPLES.flatMap(
    ({ task, need, server, names, tool, signature, steps, answer }, at) => {
      const open = `load_server("${server}")`;
      const shown = `${server}.${tool}${signature}`;
      const loads = {
        tools: [
          [
            open,
            `The server "${server}" has these tools:\n${names}\nNext, load the tools you need, as in load_tools("${server}", ["name"])`,
          ],
          [`load_tools("${server}", ["${tool}"])`, shown],
        ],
        servers: [[open, shown]],
        eager: [],
      }[loading];
      return [
        user((at === 0 ? `${INDEX}\n\n` : "") + withMatch(task, server)),
        ...[...loads, ...steps].flatMap(([code = "", output = ""], step) => [
          assistant(step === 0 ? `I need ${need}.\n${block(code)}` : block(code)),
          user(withTask(`Output:\n${output}`, task)),
        ]),
        assistant(answer),
      ];
    },
  );
  return [
    { role: "system", content: SYSTEM },
    ...turns,
    user(`Those were examples, and their servers and variables are gone.\n\n${real}`),
    assistant("I will use only these servers. What is the task?"),
  ];
}
