import { type Command, InvalidArgumentError, Option } from "commander";
import { Check } from "../../src/api/grades.ts";
import { ToolCall } from "../../src/api/servers.ts";
import { withConnection } from "../connection.ts";
import { agentNames, fraction, wholeNumber } from "../options.ts";
import { withPeriod } from "../runs/period.ts";

export function addLearnCommand(program: Command): void {
  withPeriod(withConnection(program.command("learn")))
    .description("Have a strong model write skills for a small one, and keep those that help.")
    .argument("[files...]", 'task files, or past runs from "baton export" or "baton import"')
    .requiredOption("--agent <name>", "the tool agent on the small model")
    .requiredOption("--teacher <endpoint>", "a strong endpoint, which writes the skills")
    .option("--from <agents...>", "learn from these agents' past runs on the server", agentNames)
    .option(
      "--min-score <number>",
      "the least score of a past run that counts as right",
      fraction,
      0.8,
    )
    .option("--setup <server/tool>", "the setup of every task that has none", toolCall)
    .addOption(
      new Option("--check <check>", "how answers are compared (default: by their look)").choices(
        Check.options,
      ),
    )
    .option("--judge <endpoint>", "grades the tasks that have a rubric, or nothing else to go by")
    .option(
      "--rounds <number>",
      "the most requests to the teacher for one kind",
      wholeNumber(1, 20),
      3,
    )
    .option("--full", "run every set-aside task before learning, and again with what is kept")
    .addOption(
      new Option("--stop-after <stage>", "stop before the small model is run").choices([
        "grouping",
        "writing",
      ]),
    )
    .option("--concurrency <number>", "runs at once", wholeNumber(1, 256), 8)
    .option("--approve", "approve the tool calls that ask (default: deny them)")
    .option("--independent", "no run's tool calls can affect another run")
    .option("--assume-read-only", "the tools change nothing, though they are not marked so")
    .option("--out <folder>", "for the skills and the report (default: learned/<the agent's name>)")
    .option("--fresh", "do everything again, without the folder's earlier work")
    .option("--json", "print the report as JSON, not as a table")
    .action(async (files, options) => (await import("./learn.ts")).learn(files, options));
}

function toolCall(text: string): ToolCall {
  const [, server, tool] = /^([^/]+)\/(.+)$/.exec(text) ?? [];
  const { data } = ToolCall.safeParse({ server, tool });
  if (data) return data;
  throw new InvalidArgumentError("Give a server and its tool, such as shop/reset.");
}
