import { BatonError } from "../client/index.ts";
import { CliError } from "./errors.ts";
import { program } from "./program.ts";
import { tell } from "./terminal.ts";

// As when `head` has read enough.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CliError || error instanceof BatonError) tell(error.message);
  else console.error(error);
  // Servers that did start would keep the process alive.
  process.exit(1);
}
