import { Command, InvalidArgumentError, Option } from "commander";
import { BatonError } from "../client/index.ts";
import { loadDotenv } from "./dotenv.ts";
import { CliError } from "./errors.ts";
import { start } from "./local/start.ts";

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (value >= least && value <= most) return value;
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

const program = new Command("baton").showHelpAfterError("Add --help to see the options.");

program
  .command("start")
  .description("Serve Baton on this machine, with a model, sample servers and a first agent.")
  .option("--port <number>", "the port on 127.0.0.1; 0 takes any", wholeNumber(0, 65_535), 8787)
  .option("--state <folder>", "where data and keys are kept", ".baton")
  .addOption(
    new Option("--bare", "leave out the model, the servers and the first tenant").conflicts([
      "model",
      "endpoint",
      "contextTokens",
      "mcp",
    ]),
  )
  .option(
    "--model <name>",
    "a .gguf file, a folder of safetensors or a Hugging Face repository; with --endpoint, the model's name there",
  )
  .option("--endpoint <url>", "your own Chat Completions endpoint (key: BATON_ENDPOINT_KEY)")
  .option("--context-tokens <number>", "the model's context window", wholeNumber(256, 100_000_000))
  .option("--mcp <file>", "your MCP servers (default: ./mcp.json, if it exists)")
  .action(start);

try {
  loadDotenv();
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof CliError || error instanceof BatonError ? error.message : error);
  // Servers that did start would keep the process alive.
  process.exit(1);
}
