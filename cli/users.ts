import type { Command } from "commander";
import { type ConnectionOptions, connect, withConnection } from "./connection.ts";
import { CliError } from "./errors.ts";
import { wholeNumber } from "./options.ts";
import { firstItems } from "./pages.ts";
import { print, printJson, table, tell } from "./terminal.ts";

const LAST_LINE = '{"end":true}\n';

export function addUserCommands(program: Command): void {
  const users = program.command("users").description("List, export and delete your app's users.");
  withConnection(users.command("list", { isDefault: true }))
    .description("List users, with what each has spent this month.")
    .option("--limit <number>", "how many", wholeNumber(1, 1_000_000), 100)
    .option("--json", "print each as a line of JSON")
    .action(list);
  withConnection(users.command("export <user>"))
    .description("Print all that is kept of a user, as JSON Lines.")
    .action(exportUser);
  withConnection(users.command("delete <user>"))
    .description("Erase all that is kept of a user, and end their tokens.")
    .action(remove);
}

async function list(options: ConnectionOptions & { limit: number; json?: boolean }) {
  const baton = connect(options);
  const users = await firstItems(options.limit, (page) => baton.listUsers(page));
  if (options.json) return users.forEach(printJson);
  if (users.length === 0) return tell("There are no users yet. A run's user makes one.");
  const rows = users.map(({ user, spent }) => [user, `${spent.tokens}`, spent.cost.toFixed(4)]);
  print(table([["USER", "TOKENS", "DOLLARS"], ...rows]));
}

async function exportUser(user: string, options: ConnectionOptions) {
  const { body } = await connect(options).user(user).export();
  let tail = "";
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    tail = (tail + text).slice(-LAST_LINE.length);
    await new Promise((resolve) => process.stdout.write(text, resolve));
  }
  if (tail !== LAST_LINE) throw new CliError("The export broke off before its end. Try again.");
}

async function remove(user: string, options: ConnectionOptions) {
  const { done } = await connect(options).user(user).delete();
  print(done ? `Deleted the user ${user}.` : `Baton is erasing ${user} in the background.`);
}
