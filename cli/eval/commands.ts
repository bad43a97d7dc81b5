import { type Command, InvalidArgumentError, Option } from "commander";
import { Category, CategoryWeights, Check } from "../../src/api/grades.ts";
import { withConnection } from "../connection.ts";
import { agentNames, wholeNumber } from "../options.ts";

const FILE = "a task file: JSON Lines, a JSON list or CSV";

const checkOption = () =>
  new Option("--check <check>", "how answers are compared (default: by their look)").choices(
    Check.options,
  );
const judgeOption = () =>
  new Option("--judge <endpoint>", "grades the tasks that have a rubric, or nothing else to go by");
const yesNoOption = () =>
  new Option("--yes-no", "ask the judge one yes-or-no question for each criterion");

export function addEvalCommands(program: Command): void {
  withConnection(program.command("tasks"))
    .description("Draft tasks for your servers' tools, and add them to a task file.")
    .argument("[file]", FILE, "tasks.jsonl")
    .requiredOption("--model <endpoint>", "a strong endpoint, which writes them")
    .option("--count <number>", "how many to add", wholeNumber(1, 100_000), 20)
    .option("--server <names...>", "the servers to write for (default: all)")
    .option("--instructions <text>", "who the users are, or what kind of task you want")
    .action(async (file, options) => (await import("./draft.ts")).draft(file, options));

  withConnection(program.command("rubrics"))
    .description("Write a rubric for each task that has none, and save it in the task file.")
    .argument("[file]", FILE, "tasks.jsonl")
    .requiredOption("--model <endpoint>", "a strong endpoint, which writes them")
    .option("--server <names...>", "the servers whose tools it is shown (default: all)")
    .option("--out <file>", "work on this copy, and leave the file as it is")
    .option("--overwrite", "also replace the rubrics that are there")
    .option("--concurrency <number>", "requests at once", wholeNumber(1, 256), 4)
    .action(async (file, options) => (await import("./rubrics.ts")).addRubrics(file, options));

  program
    .command("validate")
    .description("Check every row of a task file, and run nothing.")
    .argument("[file]", FILE, "tasks.jsonl")
    .addOption(checkOption())
    .addOption(judgeOption())
    .addOption(yesNoOption())
    .option("--json", "print the tasks as JSON Lines, each with the grade that it would get")
    .action(async (file, options) => (await import("./validate.ts")).validate(file, options));

  withConnection(program.command("eval"))
    .description("Run a task file against agents side by side, and report how each did.")
    .argument("[file]", FILE, "tasks.jsonl")
    .requiredOption(
      "--agent <names...>",
      "the agents, each as name or name@version; the others are compared with the first",
      agentNames,
    )
    .addOption(checkOption())
    .addOption(judgeOption())
    .addOption(yesNoOption())
    .option("--generic", "have the judge give every task one overall score")
    .option(
      "--weights <four numbers>",
      "of the rubrics' categories (default: 0.4,0.3,0.2,0.1)",
      weights,
    )
    .option("--limit <number>", "only the first tasks", wholeNumber(1, 1_000_000))
    .option("--repeat <number>", "runs for each task and agent", wholeNumber(1, 1000), 1)
    .option("--concurrency <number>", "runs at once", wholeNumber(1, 256), 8)
    .option("--approve", "approve the tool calls that ask (default: deny them)")
    .option("--independent", "no run's tool calls can affect another run")
    .option("--assume-read-only", "the tools change nothing, though they are not marked so")
    .option("--out <folder>", "for results and reports (default: evals/<the file's name>)")
    .option("--fresh", "run everything again, without the folder's earlier results")
    .option("--json", "print the report as JSON, not as a table")
    .action(async (file, options) => (await import("./evaluate.ts")).evaluate(file, options));
}

const numberOf = (text: string) => (text.trim() ? Number(text) : Number.NaN);

function weights(text: string): CategoryWeights {
  const numbers = text.split(",").map(numberOf);
  const named = Object.fromEntries(Category.options.map((category, at) => [category, numbers[at]]));
  const { data } = CategoryWeights.safeParse(named);
  if (data && numbers.length === Category.options.length) return data;
  throw new InvalidArgumentError(
    `Give four numbers with commas between: ${Category.options.join(", ")}.`,
  );
}
