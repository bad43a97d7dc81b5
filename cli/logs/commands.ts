import { type Command, InvalidArgumentError } from "commander";
import { RunRequest } from "../../src/api/runs.ts";
import { withConnection } from "../connection.ts";
import { reasonOf } from "../errors.ts";
import { agentNames, fraction } from "../options.ts";
import { withRunFilters } from "../runs/search.ts";

export function addLogCommands(program: Command): void {
  writing(withRunFilters(withConnection(program.command("export"))))
    .description("Write runs as JSON Lines, to train or learn from.")
    .argument("[folder]", "an evaluation's folder (default: all of the tenant's runs)")
    .option("--agent <names...>", "only these agents' runs", agentNames)
    .option("--min-score <number>", "only runs that scored at least this", fraction, 0.8)
    .option("--max-score <number>", "only runs that scored at most this", fraction)
    .option("--ungraded", "also completed runs with no score, as --min-score 0 does")
    .action(async (folder, options) => (await import("./export.ts")).exportRuns(folder, options));

  writing(withConnection(program.command("import")))
    .description("Turn another system's chat logs into the lines of an export, and into tasks.")
    .argument("<file>", "JSON Lines or a JSON list, from OpenAI, Anthropic or the AI SDK")
    .requiredOption("--agent <name>", "the tool agent that is to learn from them")
    .option("--tasks <file>", "also write a task for each log, graded by its calls")
    .option("--map <name=server/tool>", "the tool that a name means; may be repeated", mapping)
    .option("--min-score <number>", "leave out logs that have a lower score", fraction, 0.8)
    .option("--now <time>", "the time of logs that have none, in ISO 8601", time)
    .action(async (file, options) => (await import("./import.ts")).importLogs(file, options));
}

function writing(command: Command): Command {
  return command
    .option("--include-users", "also take what belongs to an end user")
    .option("--redact", "replace e-mail addresses, phone numbers and card numbers")
    .option("--redact-pattern <regex>", "replace what this matches; may be repeated", pattern)
    .option("--out <file>", "where to write (default: stdout)");
}

function pattern(text: string, before: RegExp[] = []): RegExp[] {
  try {
    return [...before, new RegExp(text, "gu")];
  } catch (error) {
    throw new InvalidArgumentError(`Give a JavaScript regular expression. ${reasonOf(error)}`);
  }
}

function mapping(text: string, before = new Map<string, string>()): Map<string, string> {
  const [, name, tool] = /^([^=]+)=(.+\/.+)$/.exec(text) ?? [];
  if (name && tool) return before.set(name, tool);
  throw new InvalidArgumentError("Give a name and a tool, such as sendMail=email/send_email.");
}

function time(text: string): string {
  if (RunRequest.shape.now.safeParse(text).success) return text;
  throw new InvalidArgumentError("Give a time with its offset, such as 2026-03-01T09:00:00Z.");
}
