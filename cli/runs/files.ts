import { createWriteStream, existsSync, openAsBlob, renameSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { all, type Session } from "../../client/index.ts";
import { sizeText } from "../../src/api/text.ts";
import { type ConnectionOptions, connect, withConnection } from "../connection.ts";
import { CliError } from "../errors.ts";
import { print, printJson, table, tell } from "../terminal.ts";

export function addFileCommands(program: Command): void {
  const files = program
    .command("files")
    .description("List, fetch, upload and delete a session's files.");
  withConnection(files.command("list <session>"))
    .description("List a session's files.")
    .option("--json", "print each as a line of JSON")
    .action(list);
  withConnection(files.command("get <session> <name>"))
    .description("Save a file in this folder, unless one of that name is there.")
    .option("--output <path>", "where to write it, even over a file; - for stdout")
    .action(get);
  withConnection(files.command("put <session> <paths...>"))
    .description("Upload files, each under its own name.")
    .action(async (session, paths, options) => {
      const names = await upload(connect(options).session(session), paths);
      print(`Uploaded ${names.join(", ")}.`);
    });
  withConnection(files.command("delete <session> <name>"))
    .description("Delete a file.")
    .action(async (session, name, options) => {
      await connect(options).session(session).files.delete(name);
      print(`Deleted ${name}.`);
    });
}

/** Returns their names in the session. Nothing is sent unless all the paths are good. */
export async function upload(session: Session, paths: string[], user?: string): Promise<string[]> {
  const byName = new Map<string, string>();
  for (const file of new Set(paths.map((each) => path.normalize(each)))) {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
      throw new CliError(`${file} is not a file. Check its path; zip a folder first.`);
    }
    const name = path.basename(file).normalize();
    if (byName.has(name)) {
      throw new CliError(`${byName.get(name)} and ${file} have one name. Rename one of them.`);
    }
    byName.set(name, file);
  }
  for (const [name, file] of byName)
    await session.files.put(name, await openAsBlob(file), { user });
  return [...byName.keys()];
}

async function list(session: string, options: ConnectionOptions & { json?: boolean }) {
  const { files } = connect(options).session(session);
  const found = await Array.fromAsync(all((page) => files.list(page)));
  if (options.json) return found.forEach(printJson);
  if (found.length === 0) return tell("The session has no files.");
  const rows = found.map((file) => [
    file.name,
    sizeText(file.size),
    file.content_type,
    file.created_at,
  ]);
  print(table([["NAME", "SIZE", "TYPE", "WRITTEN"], ...rows]));
}

async function get(
  session: string,
  name: string,
  options: ConnectionOptions & { output?: string },
) {
  const { output = path.basename(name) } = options;
  if (!options.output && existsSync(output)) {
    throw new CliError(`${output} is here already. Give --output, to write over it or elsewhere.`);
  }
  const body = (await connect(options).session(session).files.get(name)).body ?? [];
  if (options.output === "-") return pipeline(body, process.stdout);
  // A download that breaks off must not pass for the file, nor destroy the one that was there.
  const draft = path.join(path.dirname(output), `.baton-${process.pid}.part`);
  try {
    await pipeline(body, createWriteStream(draft));
    renameSync(draft, output);
  } finally {
    rmSync(draft, { force: true });
  }
  tell(`Saved ${output}.`);
}
