import { type Command, Option } from "commander";
import { withConnection } from "../connection.ts";
import { versionNumber, wholeNumber } from "../options.ts";
import { addFileCommands } from "./files.ts";
import { notes } from "./notes.ts";
import { run } from "./run.ts";
import { searchRuns, withRunSearch } from "./search.ts";
import { cancel, list, remove, resume, show } from "./sessions.ts";

export function addRunCommands(program: Command): void {
  attending(program.command("run"))
    .description("Give an agent a task, and follow it.")
    .argument("<agent>", "the agent's name")
    .argument("[task...]", "what to do (default: stdin)")
    .option("--session <name>", "the conversation to start or go on with (default: a new one)")
    .option("--agent-version <number>", "the version of the agent to run", versionNumber)
    .option("--user <id>", "the end user whom it is for")
    .option("--timezone <zone>", "the user's time zone, such as Europe/Oslo")
    .option("--context <text>", "what the model should know of the user and their situation")
    .option("--output-schema <file>", "a JSON Schema that the answer must fit")
    .option("--file <path>", "a file to attach; may be repeated", (file, all: string[] = []) => [
      ...all,
      file,
    ])
    .action(run);

  withConnection(program.command("notes <user>"))
    .description("List or delete what agents remember of a user.")
    .option("--json", "print each as a line of JSON")
    .addOption(new Option("--delete <id>", "delete that note").conflicts("deleteAll"))
    .option("--delete-all", "delete all of them")
    .action(notes);
  addFileCommands(program);

  withRunSearch(withConnection(program.command("runs")))
    .description("Search runs, the newest first.")
    .option("--waiting-for <kinds>", "only runs with such a wait open: approval, question, ...")
    .option("--json", "print each as a line of JSON")
    .action(searchRuns);

  const sessions = program.command("sessions").description("List, read, resume and end sessions.");
  withConnection(sessions.command("list", { isDefault: true }))
    .description("List sessions, the newest first.")
    .option("--query <text>", "only those with this in their name")
    .option("--agent <name>", "only those whose latest run is this agent's")
    .option("--user <id>", "only this end user's")
    .option("--order <time>", "created, or last_run")
    .option("--limit <number>", "how many", wholeNumber(1, 1_000_000), 20)
    .option("--json", "print each as a line of JSON")
    .action(list);
  withConnection(sessions.command("show <session>"))
    .description("Show all that happened in a session.")
    .option("--json", "print each event as a line of JSON")
    .action(show);
  attending(sessions.command("resume <session>"))
    .description("Answer what a session's run waits for, and follow it.")
    .action(resume);
  withConnection(sessions.command("cancel <session>"))
    .description("Cancel a session's runs.")
    .action(cancel);
  withConnection(sessions.command("delete <session>"))
    .description("Delete a session, with its events, variables and files.")
    .action(remove);
}

function attending(command: Command): Command {
  return withConnection(command)
    .option("--json", "print only the run, as JSON")
    .addOption(new Option("--approve", "approve every call without asking").conflicts("deny"))
    .option("--deny", "deny every call without asking")
    .option("--reply <text>", "the reply to the first question that the agent asks");
}
