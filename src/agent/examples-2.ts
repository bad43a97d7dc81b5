import type { Message } from "../models/chat.ts";
import { block } from "./examples-1.ts";

/** A small model may call these in a real task on the same subject, so the subjects are rare ones. */
const TOOLS = `predict_tide(port: str, days: int = 1)
  # The high tide to come in a port.
search_loans(member: str)
renew_loan(loan_id: str)
compute_fine(days: int)
read_file(path: str) -> {"content": str}`;

/** Each is a task, then every cell with its output, and then the answer. */
const SEVERAL_CALLS = [
  "How high will the tide be in Oslo and Brest in 3 days?",
  'print(predict_tide(port="Oslo", days=3))\nprint(predict_tide(port="Brest", days=3))',
  "{'metres': 0.4}\n{'metres': 6.1}",
  "0.4 metres in Oslo, and 6.1 in Brest.",
];

const LOOKING_UP = [
  "Renew Maria's loan of Emma.",
  'print(search_loans(member="Maria"))',
  "[{'id': 'k7', 'book': 'Ulysses'}, {'id': 'p2', 'book': 'Emma'}]",
  'print(renew_loan(loan_id="p2"))',
  "{'renewed': True}",
  "I renewed the loan.",
];

const COMPUTING = [
  "How many loans in may.csv are late?",
  'print(read_file(path="may.csv")["content"])',
  "id,state\n1,back\n2,late\n3,late",
  'import csv\ntext = read_file(path="may.csv")["content"]\nrows = list(csv.DictReader(text.splitlines()))\nprint(sum(row["state"] == "late" for row in rows))',
  "2",
  "2 loans are late.",
];

const READING = [
  "How long does a loan last? See rules.json.",
  'print(read_file(path="rules.json")["content"])',
  '{"loans": {"days": 21}}',
  "21 days.",
];

const NOTHING_TO_REPORT = [
  "Work out the fine for 12 days.",
  "print(compute_fine(days=12))",
  "{'state': 'accepted'}",
  "I asked for the fine. The tool accepted that, but gave no amount.",
];

const NO_TOOL_FITS = [
  "How deep is the harbour of Oslo?",
  "No tool fits: predict_tide gives the height of the tide, not the depth of a harbour.",
];

export const toolList = (tools: string): string => `Tools:\n${tools}`;

function turnsOf(example: string[]): Message[] {
  return example.map((text, at) => {
    if (at % 2 === 0) return { role: "user", content: at === 0 ? text : `Output:\n${text}` };
    return { role: "assistant", content: at === example.length - 1 ? text : block(text) };
  });
}

/** Small models follow turns that they seem to have written far better than a description. */
export const EXAMPLES: Message[] = [
  { role: "user", content: `First some examples, with made-up tools.\n\n${toolList(TOOLS)}` },
  { role: "assistant", content: "I will use these tools." },
  ...[NO_TOOL_FITS, COMPUTING, LOOKING_UP, NOTHING_TO_REPORT, READING, SEVERAL_CALLS].flatMap(
    turnsOf,
  ),
];

/**
 * What follows the real tools, and weighs most for being next to the task. Without its first turn a
 * small model opens files by itself, and without the rest it calls any tool on a nearby subject.
 */
export const CLOSING: Message[] = [
  {
    role: "assistant",
    content:
      'I will call a tool only if it does just what the task asks, starting with print(tool(...)). Otherwise I will answer "No tool fits".',
  },
  { role: "user", content: "A test first: who painted the Mona Lisa?" },
  { role: "assistant", content: "No tool fits, but I know that: Leonardo da Vinci." },
];
