import type { Command } from "commander";
import { Baton, BatonError } from "../client/index.ts";
import { CliError } from "./errors.ts";
import { findLocalBaton, type Role } from "./local/address.ts";

export interface ConnectionOptions {
  url?: string;
  key?: string;
  state?: string;
  /** Read by `loadDotenv`, before any command. */
  env?: string;
}

/** Adds the options that `connect` reads. */
export function withConnection(command: Command): Command {
  return command
    .option("--url <url>", "a deployed Baton (default: BATON_URL, or else the local one)")
    .option("--key <key>", "a tenant's key (default: BATON_KEY, or else the local one's)")
    .option("--env <name>", 'read variables from .env.<name>, as "baton deploy" writes it')
    .option("--state <folder>", "the local Baton's state folder (default: the nearest .baton)");
}

/** The Baton that the options name, or else the environment and `.env`, or else the local one. */
export function connect(options: ConnectionOptions, role: Role = "tenant"): Baton {
  return new Baton({ ...addressOf(options, role), retries: 3 });
}

export function addressOf(
  options: ConnectionOptions,
  role: Role = "tenant",
): { url: string; key: string } {
  const variable = role === "admin" ? "BATON_ADMIN_KEY" : "BATON_KEY";
  // Naming a state folder asks for that Baton, wherever the environment points.
  const env = options.state ? {} : process.env;
  const url = options.url || env.BATON_URL;
  const key = options.key || env[variable];
  if (url && key) return { url, key };
  if (options.env && !url) {
    throw new CliError(`.env.${options.env} has no BATON_URL. Add it there, or give --url.`);
  }

  const local = findLocalBaton(role, options.state);
  // The local key goes to no other address.
  if (url && !(local && isSameOrigin(url, local.url))) {
    throw new CliError(`That Baton needs a key. Set ${variable}, here or in .env, or give --key.`);
  }
  if (!local) {
    throw new CliError(
      `No Baton has been started ${options.state ? `with ${options.state}` : "in this folder"}. Run "baton dev" in another terminal, or give --url and --key.`,
    );
  }
  const chosen = key || local.key;
  if (chosen) return { url: local.url, key: chosen };
  throw new CliError(`The local Baton has no ${role}.key. Set ${variable}, or give --key.`);
}

/** What a call resolves to, or nothing if it is refused with `code`. */
export async function unless<Reply>(
  code: string,
  call: Promise<Reply>,
): Promise<Reply | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof BatonError && error.code === code) return undefined;
    throw error;
  }
}

function isSameOrigin(given: string, local: string): boolean {
  return URL.parse(given)?.origin.replace("//localhost:", "//127.0.0.1:") === local;
}
