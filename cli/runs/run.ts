import { randomBytes } from "node:crypto";
import { text } from "node:stream/consumers";
import type { JsonObject } from "../../client/index.ts";
import { type ConnectionOptions, connect, unless } from "../connection.ts";
import { CliError } from "../errors.ts";
import { readJsonc } from "../jsonc.ts";
import { type AttendOptions, attend } from "./attend.ts";
import { upload } from "./files.ts";

export interface RunOptions extends ConnectionOptions, AttendOptions {
  agentVersion?: number;
  session?: string;
  file?: string[];
  user?: string;
  timezone?: string;
  context?: string;
  outputSchema?: string;
}

export async function run(agent: string, words: string[], options: RunOptions): Promise<void> {
  const baton = connect(options);
  const input =
    words.length > 0 || process.stdin.isTTY ? words.join(" ") : await text(process.stdin);
  if (input.trim() === "") {
    throw new CliError(
      `Give the task after the agent's name, or on stdin: baton run ${agent} "..."`,
    );
  }
  const session = baton.session(options.session ?? `cli-${randomBytes(6).toString("hex")}`);
  if (options.session && (await unless("not_found", session.state()))?.status === "waiting") {
    throw new CliError(
      `A run in this session waits for an answer. First use "baton sessions resume ${session.name}" or "baton sessions cancel ${session.name}".`,
    );
  }
  const { user, timezone, context, outputSchema: file, agentVersion: agent_version } = options;
  const output_schema = file === undefined ? undefined : (readJsonc(file) as JsonObject);
  const files = options.file && (await upload(session, options.file, user));
  await attend(
    session,
    session.stream({ agent, agent_version, input, files, user, timezone, context, output_schema }),
    options,
  );
}
