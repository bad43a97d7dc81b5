import type { Message } from "../models/chat.ts";
import { block } from "./examples-1.ts";

const TOOLS = `get_forecast(city: str, days: int = 1)
  # The weather to come in a city.
search_loans(member: str)
renew_loan(loan_id: str)
compute_fine(days: int)
read_document(path: str) -> {"text": str}`;

/** Each is a task, then every cell with its output, and then the answer. */
const SEVERAL_CALLS = [
  "How warm will Oslo and Rome be in 3 days?",
  'print(get_forecast(city="Oslo", days=3))\nprint(get_forecast(city="Rome", days=3))',
  "{'temp': 14}\n{'temp': 25}",
  "14 degrees in Oslo, and 25 in Rome.",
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
  'report = read_document(path="may.csv")\nprint(report["text"])',
  "id,state\n1,back\n2,late\n3,late",
  'import csv\nrows = list(csv.DictReader(report["text"].splitlines()))\nprint(sum(row["state"] == "late" for row in rows))',
  "2",
  "2 loans are late.",
];

const READING = [
  "How long does a loan last? See rules.json.",
  'print(read_document(path="rules.json")["text"])',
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
  "How much did it rain in Oslo in 1990?",
  "No tool fits: get_forecast gives the weather to come, not past rainfall.",
];

export const READY = "I will use these tools.";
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
  { role: "assistant", content: READY },
  ...[NO_TOOL_FITS, COMPUTING, LOOKING_UP, NOTHING_TO_REPORT, READING, SEVERAL_CALLS].flatMap(
    turnsOf,
  ),
];
