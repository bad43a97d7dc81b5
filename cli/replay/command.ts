import { type Command, InvalidArgumentError } from "commander";
import { withConnection } from "../connection.ts";
import { wholeNumber } from "../options.ts";
import { withRunSearch } from "../runs/search.ts";

export function addReplayCommand(program: Command): void {
  const command = withConnection(program.command("replay"))
    .description("Run a candidate against past runs, with no call sent, and show what differs.")
    .argument("<candidate>", "the agent to try; its own runs are taken, unless you give --agent");
  withRunSearch(command)
    .option(
      "--candidate-version <number>",
      "the candidate's version",
      wholeNumber(1, 1_000_000_000),
    )
    .option("--keep-going", "give an error for a call with no recorded result, and do not stop")
    .option("--exact", "count another answer as a difference, in the exit status")
    .option("--concurrency <number>", "how many at once", wholeNumber(1, 64), 4)
    .option("--resume <id>", "go on with a replay that was interrupted", batchId)
    .option("--json", "print each report, and then the totals, as a line of JSON")
    .action(async (candidate, words, options) =>
      (await import("./replay.ts")).replay(candidate, words, options),
    );
}

function batchId(text: string): string {
  if (/^\d{13}-[0-9a-f]{6}$/.test(text)) return text;
  throw new InvalidArgumentError("Give the id that the replay printed when it began.");
}
