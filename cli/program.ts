import { readFileSync } from "node:fs";
import path from "node:path";
import { Command, Option } from "commander";
import { withConnection } from "./connection.ts";
import { loadDotenv } from "./dotenv.ts";
import { addEvalCommands } from "./eval/commands.ts";
import { addJudgeCommand } from "./judge/command.ts";
import { addLearnCommand } from "./learn/command.ts";
import { addLogCommands } from "./logs/commands.ts";
import { wholeNumber, workerName } from "./options.ts";
import { addReplayCommand } from "./replay/command.ts";
import { ROOT } from "./root.ts";
import { addRunCommands } from "./runs/commands.ts";
import { addSummaryCommand } from "./runs/summary.ts";
import { addUserCommands } from "./users.ts";
import { addVersionCommands } from "./versions/commands.ts";

// Each command imports its own code, so that none waits for another's libraries to load.
export const program = new Command("baton")
  .version(JSON.parse(readFileSync(path.join(ROOT, "package.json"), "utf8")).version)
  .showHelpAfterError("Add --help to see the options.")
  .hook("preAction", (_, command) => loadDotenv(command.opts().env));

program
  .command("init")
  .description("Write a baton.jsonc, an mcp.json and a .env into this folder.")
  .action(async () => (await import("./config/init.ts")).init());

program
  .command("dev")
  .alias("start")
  .description("Serve Baton on this machine, with a model, sample servers and baton.jsonc.")
  .option("--port <number>", "the port on 127.0.0.1; 0 takes any", wholeNumber(0, 65_535), 8787)
  .option("--state <folder>", "where data and keys are kept", ".baton")
  .addOption(
    new Option("--bare", "leave out the model, the servers and the first tenant").conflicts([
      "model",
      "endpoint",
      "contextTokens",
      "mcp",
      "embeddings",
      "keepReplies",
    ]),
  )
  .option(
    "--model <name>",
    "a .gguf file, a folder of safetensors or a Hugging Face repository; with --endpoint, the model's name there",
  )
  .option("--endpoint <url>", "your own Chat Completions endpoint (key: BATON_ENDPOINT_KEY)")
  .option("--context-tokens <number>", "the model's context window", wholeNumber(256, 100_000_000))
  .option("--embeddings <name>", "the model for search by meaning, named as for --model")
  .option("--no-embeddings", "search tools by words alone")
  .option("--mcp <file>", "your MCP servers (default: ./mcp.json, if it exists)")
  .option("--keep-replies <file>", "keep the model's replies there, and never ask it twice")
  .action(async (options) => (await import("./local/start.ts")).start(options));

withConnection(program.command("apply"))
  .description("Bring a Baton in line with a configuration file.")
  .argument("[file]", "the configuration", "baton.jsonc")
  .option("--dry-run", "only show what would change")
  .option(
    "--prune",
    "also delete what the file's sections neither list nor name, and drop candidates that it leaves out",
  )
  .option("--shared", "configure what all tenants share (key: BATON_ADMIN_KEY)")
  .action(async (file, options) => (await import("./config/apply.ts")).apply(file, options));

addRunCommands(program);
addVersionCommands(program);
addSummaryCommand(program);
addUserCommands(program);
addEvalCommands(program);
addLogCommands(program);
addReplayCommand(program);
addLearnCommand(program);
addJudgeCommand(program);

program
  .command("deploy")
  .description("Deploy Baton to Cloudflare, and set the secrets that it lacks.")
  .option("--name <name>", "the Worker's name (default: baton)", workerName)
  .option("--config <file>", "your own Wrangler configuration")
  .option("--dry-run", "build and check, without an account or an upload")
  .action(async (options) => (await import("./deploy/deploy.ts")).deploy(options));

withConnection(program.command("doctor"))
  .description("Check a Baton: its key, Python, servers and endpoints.")
  .option(
    "--tool <server/tool>",
    "a tool to call from Python, which only reads and needs no arguments",
  )
  .action(async (options) => (await import("./doctor.ts")).doctor(options));
