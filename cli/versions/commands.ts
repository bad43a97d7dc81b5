import type { Command } from "commander";
import { withConnection } from "../connection.ts";
import { fraction, versionNumber, wholeNumber } from "../options.ts";
import { withPeriod } from "../runs/period.ts";

const changing = () => import("./change.ts");
const reading = () => import("./read.ts");

export function addVersionCommands(program: Command): void {
  const versions = program
    .command("versions")
    .description("List, try, compare and roll back an agent's versions.");
  const command = (name: string, description: string) =>
    withConnection(versions.command(name, { isDefault: name === "list" }))
      .description(description)
      .argument("<agent>", "the agent's name");
  const shareable = (name: string, description: string) =>
    command(name, description).option("--shared", "a shared agent (key: BATON_ADMIN_KEY)");

  shareable("list", "List an agent's versions, the newest first.")
    .option("--limit <number>", "how many", wholeNumber(1, 1_000_000), 20)
    .option("--json", "print each as a line of JSON, with its settings")
    .action(async (agent, options) => (await reading()).list(agent, options));
  shareable("diff", "Show how two versions differ.")
    .argument("<from>", "a version", versionNumber)
    .argument("[to]", "another (default: the live one)", versionNumber)
    .action(async (agent, from, to, options) => (await reading()).diff(agent, from, to, options));
  shareable("save", "Save an agent from a configuration file, without making it live.")
    .argument("[file]", "the configuration", "baton.jsonc")
    .action(async (agent, file, options) => (await changing()).save(agent, file, options));
  shareable("try", "Make a version the candidate, or change its share.")
    .argument("[version]", "which (default: the candidate, or else the newest)", versionNumber)
    .option("--share <number>", "of new sessions, from 0 to 1", fraction, 0.1)
    .action(async (agent, version, options) => (await changing()).tryOut(agent, version, options));
  withPeriod(command("compare", "Compare two versions on score, failures, cost and time."))
    .argument("[baseline]", "a version (default: the live one)", versionNumber)
    .argument("[candidate]", "another (default: the candidate)", versionNumber)
    .option("--json", "print the comparison as JSON")
    .action(async (agent, baseline, candidate, options) =>
      (await import("./compare.ts")).compare(agent, { baseline, candidate }, options),
    );
  shareable("promote", "Make the candidate live for every session.").action(
    async (agent, options) => (await changing()).promote(agent, options),
  );
  shareable("drop", "Drop the candidate. Its version is kept.").action(async (agent, options) =>
    (await changing()).drop(agent, options),
  );
  shareable("rollback", "Make a version live for every session, and drop the candidate.")
    .argument("<version>", "which", versionNumber)
    .action(async (agent, version, options) =>
      (await changing()).rollBack(agent, version, options),
    );
}
