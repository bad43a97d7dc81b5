import { cpSync, existsSync, renameSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import type { StdioServer } from "../mcp/config.ts";
import { ROOT } from "../root.ts";
import type { StateFolder } from "./state.ts";

const SAMPLE = path.join(ROOT, "sample");

/** The official filesystem and memory servers. They work on a copy, which an agent may change. */
export function sampleServers(state: StateFolder): StdioServer[] {
  const folder = state.path("sample");
  if (!existsSync(folder)) {
    cpSync(SAMPLE, `${folder}.new`, { recursive: true });
    renameSync(`${folder}.new`, folder);
  }
  const official = (name: string, ...args: string[]) => ({
    kind: "stdio" as const,
    name,
    command: process.execPath,
    args: [
      fileURLToPath(import.meta.resolve(`@modelcontextprotocol/server-${name}/dist/index.js`)),
      ...args,
    ],
    cwd: folder,
  });
  return [
    {
      ...official("filesystem", folder),
      description:
        'Reads, writes and lists the shop\'s files, such as .csv, .json and .md files. Use read_text_file to see what one says. Paths are relative; the folder is ".".',
      env: {},
    },
    {
      ...official("memory"),
      description: "Your own memory, to save a note in or to search when you are asked to.",
      env: { MEMORY_FILE_PATH: state.path("memory.jsonl") },
    },
  ];
}
