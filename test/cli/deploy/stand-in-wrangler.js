// Stands in for Wrangler and Cloudflare, with the account kept in a JSON file.
import { readFileSync, writeFileSync } from "node:fs";

const file = process.env.STAND_IN_ACCOUNT;
const account = JSON.parse(readFileSync(file, "utf8"));
const args = process.argv.slice(2);
const command = args[0] === "secret" ? args[1] : args[0];
account.commands.push(args);

if (account.fails === command) process.exitCode = 1;
else if (command === "deploy") {
  const records = [{ type: "wrangler-session" }, { type: "deploy", targets: account.targets }];
  const lines = records.map((record) => `${JSON.stringify(record)}\n`);
  writeFileSync(process.env.WRANGLER_OUTPUT_FILE_PATH, lines.join(""));
} else if (command === "list") {
  const list = Object.keys(account.secrets).map((name) => ({ name, type: "secret_text" }));
  console.log(account.listing ?? JSON.stringify(list, null, "  "));
} else if (command === "bulk") Object.assign(account.secrets, JSON.parse(readFileSync(0, "utf8")));
writeFileSync(file, JSON.stringify(account));
