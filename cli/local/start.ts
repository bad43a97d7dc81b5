import path from "node:path";
import { CliError } from "../errors.ts";
import { isFree } from "../loopback.ts";
import { leaveNoOrphans } from "./orphans.ts";
import { StateFolder } from "./state.ts";
import { serveWorker } from "./worker.ts";

export interface StartOptions {
  port: number;
  state: string;
  bare?: boolean;
}

export async function start(options: StartOptions): Promise<void> {
  leaveNoOrphans();
  const state = await StateFolder.open(path.resolve(options.state));
  if (!(await isFree(options.port))) {
    throw new CliError(
      `Port ${options.port} is in use. Stop what is using it, or choose another with --port.`,
    );
  }
  const { BATON_ADMIN_KEY, BATON_SECRET_KEY, BATON_CORS_ORIGINS } = process.env;
  const worker = await serveWorker({
    port: options.port,
    storage: state.path("objects"),
    bindings: {
      BATON_ADMIN_KEY: BATON_ADMIN_KEY || state.key("admin"),
      BATON_SECRET_KEY: BATON_SECRET_KEY || state.key("secret"),
      BATON_LOCAL: "true",
      ...(BATON_CORS_ORIGINS && { BATON_CORS_ORIGINS }),
    },
  });
  console.log(`Baton is ready at ${(await worker.ready).origin}`);
}
